// XrdCl's conventions for asynchronous calls, in terms of ownership and lambdas.
#pragma once

#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClFile.hh>
#include <XrdVersion.hh>

#include <functional>
#include <memory>

namespace hepdeck {

#if HEPDECK_XROOTD >= 6
using Timeout = time_t;
#else
using Timeout = std::uint16_t;
#endif
using Status = XrdCl::XRootDStatus;

/// What XrdCl passes to a handler, which owns it from then on.
struct Response {
  Status status;
  std::unique_ptr<XrdCl::AnyObject> body;
  std::unique_ptr<XrdCl::HostList> hosts;

  static Response of(const Status& status) { return {.status = status, .body = nullptr, .hosts = nullptr}; }

  template <typename Body>
  static Response of(std::unique_ptr<Body> body) {
    Response response{.status = {}, .body = std::make_unique<XrdCl::AnyObject>(), .hosts = nullptr};
    response.body->Set(body.release());
    return response;
  }

  /// Returns the body, or null after a failure or if the body has another type.
  template <typename Body>
  [[nodiscard]] Body* as() const {
    Body* found = nullptr;
    if (status.IsOK() && body) body->Get(found);
    return found;
  }

  /// Returns how many bytes of file data a read of any kind delivered.
  [[nodiscard]] std::uint64_t bytes_read() const;
};

/// Calls a caller's handler exactly once. If an exception destroys the reply first, the caller gets an error instead of
/// a hang.
class Reply {
 public:
  explicit Reply(XrdCl::ResponseHandler* handler) : handler_(handler) {}
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply();

  void send(Response response) noexcept;
  /// Drops the handler. A call that fails at once returns its status, and must not call its handler.
  void cancel() noexcept { handler_ = nullptr; }

 private:
  XrdCl::ResponseHandler* handler_;
};

using Request = std::function<Status(XrdCl::ResponseHandler*)>;
using Continuation = std::function<void(Response)>;

/// Starts `request`. As with XrdCl's own calls, `then` runs later if, and only if, the returned status is good.
Status call(const Request& request, Continuation then);
/// Like `call`, but a failure to start goes to `then` too.
void call_or_fail(const Request& request, const Continuation& then);

/// Returns null once XrdCl has shut down, which can be before ROOT or Python destroy their last files.
XrdCl::PostMaster* running_post_master();

/// Runs `job` on one of XrdCl's threads, which XrdCl knows how to stop for a fork and at exit.
/// Callers expect their handlers there: they may hold a lock while they ask, or ask again from the handler.
void post(std::function<void()> job);

/// Answers a Close on a thread of its own. fsspec closes idle files at any time, with handlers that wait for Python's
/// lock. On XrdCl's few threads they would starve a ROOT that holds that lock while it opens a file.
void answer_close(XrdCl::ResponseHandler* handler) noexcept;

/// Returns a file that bypasses all plug-ins. If its last owner releases it while open, it closes in the background.
std::shared_ptr<XrdCl::File> make_plain_file();

/// Runs `action`, and turns any exception into an error status, since none may cross into XrdCl.
template <typename Action>
Status guarded(const Action& action) noexcept {
  try {
    return action();
  } catch (...) {
    return {XrdCl::stError, XrdCl::errInternal};
  }
}

}  // namespace hepdeck
