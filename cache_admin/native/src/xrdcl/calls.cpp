#include "xrdcl/calls.hpp"

#include <XrdCl/XrdClDefaultEnv.hh>
#include <XrdCl/XrdClJobManager.hh>
#include <XrdCl/XrdClPostMaster.hh>

#include <thread>
#include <utility>

namespace hepdeck {
namespace {

// On XrdCl's threads there is nobody to throw to. An unanswered Reply reports the failure as it unwinds.
template <typename Action>
void ignore_exceptions(const Action& action) noexcept {
  guarded([&] {
    action();
    return Status();
  });
}

class Handler final : public XrdCl::ResponseHandler {
 public:
  explicit Handler(Continuation then) : then_(std::move(then)) {}

  void HandleResponseWithHosts(Status* status, XrdCl::AnyObject* body, XrdCl::HostList* hosts) override {
    const std::unique_ptr<Handler> self(this);
    const std::unique_ptr<Status> owned(status);
    ignore_exceptions([&] {
      then_({.status = *owned,
             .body = std::unique_ptr<XrdCl::AnyObject>(body),
             .hosts = std::unique_ptr<XrdCl::HostList>(hosts)});
    });
  }

  void HandleResponse(Status* status, XrdCl::AnyObject* body) override {
    HandleResponseWithHosts(status, body, nullptr);
  }

 private:
  Continuation then_;
};

class Job final : public XrdCl::Job {
 public:
  explicit Job(std::function<void()> action) : action_(std::move(action)) {}

  void Run(void* /*argument*/) override {
    const std::unique_ptr<Job> self(this);
    ignore_exceptions(action_);
  }

 private:
  std::function<void()> action_;
};

// The destructor of an open file waits for the origin, which none of XrdCl's threads may do.
void release_file(XrdCl::File* released) noexcept {
  ignore_exceptions([&] {
    const std::shared_ptr<XrdCl::File> file(released);
    if (XrdCl::DefaultEnv::GetLog() == nullptr || !file->IsOpen() || running_post_master() == nullptr) return;
    call([&](auto* handler) { return file->Close(handler); }, [file](const Response&) {});
  });
}

}  // namespace

XrdCl::PostMaster* running_post_master() {
  if (XrdCl::DefaultEnv::GetLog() == nullptr) return nullptr;
  XrdCl::PostMaster* post_master = XrdCl::DefaultEnv::GetPostMaster();
  return post_master != nullptr && post_master->IsRunning() ? post_master : nullptr;
}

std::uint64_t Response::bytes_read() const {
  if (const auto* chunk = as<XrdCl::ChunkInfo>()) return chunk->GetLength();
  if (const auto* pages = as<XrdCl::PageInfo>()) return pages->GetLength();
  if (const auto* vector = as<XrdCl::VectorReadInfo>()) return vector->GetSize();
  return 0;
}

Reply::~Reply() {
  if (handler_ != nullptr) send(Response::of(Status(XrdCl::stError, XrdCl::errInternal)));
}

void Reply::send(Response response) noexcept {
  XrdCl::ResponseHandler* handler = std::exchange(handler_, nullptr);
  if (handler == nullptr) return;
  ignore_exceptions([&] {
    auto status = std::make_unique<Status>(response.status);
    if (!response.hosts) response.hosts = std::make_unique<XrdCl::HostList>();
    handler->HandleResponseWithHosts(status.release(), response.body.release(), response.hosts.release());
  });
}

Status call(const Request& request, Continuation then) {
  auto handler = std::make_unique<Handler>(std::move(then));
  Status status = request(handler.get());
  // The handler deletes itself. A Close of a closed file succeeds, and yet never calls it.
  if (status.IsOK() && status.code != XrdCl::suAlreadyDone) std::ignore = handler.release();
  return status;
}

void call_or_fail(const Request& request, const Continuation& then) {
  const Status status = guarded([&] { return call(request, then); });
  if (!status.IsOK()) then(Response::of(status));
}

void post(std::function<void()> job) {
  if (XrdCl::PostMaster* post_master = running_post_master()) {
    post_master->GetJobManager()->QueueJob(std::make_unique<Job>(std::move(job)).release());
  } else {
    ignore_exceptions(job);
  }
}

void answer_close(XrdCl::ResponseHandler* handler) noexcept {
  const auto answer = [handler] { Reply(handler).send({}); };
  try {
    std::thread(answer).detach();
  } catch (...) {
    answer();
  }
}

std::shared_ptr<XrdCl::File> make_plain_file() {
  return {std::make_unique<XrdCl::File>(false).release(), release_file};
}

}  // namespace hepdeck
