// A file at an XRootD server as a source.
#pragma once

#include "origins/source.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck {

struct OpenOptions {
  XrdCl::OpenFlags::Flags flags = XrdCl::OpenFlags::Read;
  Timeout timeout = 0;
  /// Whether the cache has bytes of a file with this size and modification time. If so, and the file is only on tape,
  /// it is not opened. Without this function, the file is always opened.
  std::function<bool(const Identity&)> is_cached = nullptr;
};

class XrootdSource final : public Source, public std::enable_shared_from_this<XrootdSource> {
 public:
  XrootdSource(const std::string& url, Route route, OpenOptions options);

  void open(Opened opened) override;
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;
  [[nodiscard]] std::string redirected_to() const override { return redirected_to_; }
  [[nodiscard]] std::shared_ptr<XrdCl::File> xrootd_file() const override { return file_; }

 private:
  void stat_and_open(const Opened& opened);
  void open_file(const Opened& opened);
  Opening take_open(const Response& response);
  Opening failure(const Status& status) const;
  /// Notes which server has answered. Returns whether that is another one than the origin.
  bool take_hosts(const Response& response);

  std::string url_;
  Route route_;
  OpenOptions options_;
  std::chrono::steady_clock::time_point asked_;
  std::shared_ptr<XrdCl::File> file_ = make_plain_file();
  std::shared_ptr<Origin> reader_;
  std::string redirected_to_;
  /// The origin's own answer to a stat. dCache's doors and EOS's head nodes know a file's times, and their data servers
  /// only a replica's, or none.
  std::optional<XrdCl::StatInfo> from_namespace_;
};

}  // namespace hepdeck
