// A file from its Open to its Close.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "plugin/opening.hpp"
#include "xrdcl/read_request.hpp"

namespace hepdeck {

/// Calls in flight share this object, so the reader may destroy its file at any time.
class OpenFile : public std::enable_shared_from_this<OpenFile> {
 public:
  explicit OpenFile(Route route) : route_(std::move(route)) {}

  Status open(const std::string& url, XrdCl::OpenFlags::Flags flags, XrdCl::Access::Mode mode,
              XrdCl::ResponseHandler* handler, Timeout timeout);
  Status stat(bool force, XrdCl::ResponseHandler* handler, Timeout timeout);
  Status read(ReadRequest request, XrdCl::ResponseHandler* handler);
  Status close(XrdCl::ResponseHandler* handler, Timeout timeout);
  /// Closes the store's entry, and waits for that.
  void abandon() noexcept;
  [[nodiscard]] bool is_open() const;
  bool property(const std::string& name, std::string& value) const;

  /// Returns XrdCl's own file. It is not open if the file is read by HTTP, from a mount, or from the cache alone.
  [[nodiscard]] std::shared_ptr<XrdCl::File> origin() const;
  /// Whether the Close has been answered, or is about to be, though the origin may not have confirmed it yet.
  [[nodiscard]] bool is_closing() const { return closing_; }

 private:
  using SharedReply = std::shared_ptr<Reply>;

  /// Starts `request`, and leaves it to `then` to answer the caller.
  static Status answer(XrdCl::ResponseHandler* handler, const Request& request,
                       std::function<void(Response, const SharedReply&)> then);
  Status open_uncached(const std::string& url, XrdCl::OpenFlags::Flags flags, XrdCl::Access::Mode mode,
                       XrdCl::ResponseHandler* handler, Timeout timeout);
  void read_cached(const std::shared_ptr<CachedFile>& cached, const ReadRequest& request, const Pieces& pieces,
                   const SharedReply& reply);
  void deliver_from_origin(Response response, Reply& reply) const;
  void forget_written() const noexcept;
  [[nodiscard]] OpenedFile opened() const;

  Route route_;
  /// The file of an open that bypasses the cache.
  std::shared_ptr<XrdCl::File> uncached_ = make_plain_file();
  std::atomic<int> cached_reads_ = 0;
  /// Whether the file has changed since it was opened. Reads then bypass the cache.
  std::atomic<bool> changed_ = false;
  std::atomic<bool> closing_ = false;

  mutable std::mutex mutex_;
  OpenedFile opened_;
  std::chrono::steady_clock::time_point opened_at_;
  std::optional<std::string> written_address_;
};

}  // namespace hepdeck
