// A file at an HTTP server as an origin. It uses GET and not HEAD, since a signed URL is valid for one method only.
#pragma once

#include "content/sample.hpp"
#include "origins/download.hpp"
#include "origins/source.hpp"

namespace hepdeck {

class HttpSource final : public Source, public std::enable_shared_from_this<HttpSource> {
 public:
  HttpSource(std::string url, const std::shared_ptr<Counters>& counters);

  void open(Opened opened) override;
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;
  [[nodiscard]] std::string redirected_to() const override;

 private:
  void take_first_answer(const HttpResponse& response, const Opened& opened);
  void open_by_download(const Opened& opened);
  void complete(const HttpResponse& response, std::uint64_t size, ByteView head, const Opened& opened);
  [[nodiscard]] Opening opening(const std::string& modified) const;
  void fetch_from_download(const Pieces& pieces, const Done& done);

  std::string url_;
  std::shared_ptr<HttpFile> file_;
  std::shared_ptr<Download> download_;
  /// The file's sample, if it has come with the open. The first fetch takes it.
  std::shared_ptr<Sample> early_sample_;
  std::atomic<bool> whole_only_ = false;
};

}  // namespace hepdeck
