// A whole file from an HTTP server that ignores ranges, kept in a temporary file while it is open.
#pragma once

#include <atomic>

#include "base/disk.hpp"
#include "origins/http_file.hpp"
#include "read/piece.hpp"

namespace hepdeck {

class Download : public std::enable_shared_from_this<Download> {
 public:
  explicit Download(std::shared_ptr<Counters> counters) : counters_(std::move(counters)) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download();

  /// The first call starts the download. `then` runs once it has ended, and only then may the methods below be called.
  void await(HttpSession& session, std::function<void(const Status&)> then);

  [[nodiscard]] const HttpResponse& response() const { return response_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Bytes head(std::uint64_t most) const;
  Status read(const Pieces& pieces);

 private:
  bool append(const HttpResponse& so_far, ByteView part);
  void end(HttpResponse& response);

  std::shared_ptr<Counters> counters_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::atomic<std::uint64_t> used_ = 0;
  int disk_error_ = 0;
  HttpResponse response_;

  std::mutex mutex_;
  std::vector<std::function<void(const Status&)>> waiting_;
  std::optional<Status> result_;
};

}  // namespace hepdeck
