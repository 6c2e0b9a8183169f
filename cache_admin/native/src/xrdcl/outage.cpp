#include "xrdcl/outage.hpp"

#include <XrdCl/XrdClFileSystem.hh>

#include <map>
#include <mutex>

#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

// Only a slow failure is worth remembering: an origin that fails at once can be asked at every open.
bool is_slow_outage(const Status& status, std::chrono::steady_clock::time_point asked) {
  return is_outage(status) && std::chrono::steady_clock::now() - asked > std::chrono::milliseconds(250);
}

class Outage {
  using Clock = std::chrono::steady_clock;

 public:
  static Outage& of(const std::string& url) {
    static std::mutex mutex;
    // The map is never destroyed: at exit XrdCl may be gone first, or still be waiting for an answer.
    static auto* const all = new std::map<std::string, Outage>;
    const XrdCl::URL parsed(url);
    const std::scoped_lock lock(mutex);
    return all->try_emplace(parsed.GetChannelId(), parsed).first->second;
  }

  explicit Outage(const XrdCl::URL& url) : server_(url, false) {}

  void record(const Status& status) {
    std::unique_lock lock(mutex_);
    const bool pinging = is_current();
    failure_ = status;
    confirmed_ = needed_ = Clock::now();
    lock.unlock();
    if (!pinging) ping();
  }

  std::optional<Status> known() {
    const std::scoped_lock lock(mutex_);
    needed_ = Clock::now();
    return is_current() ? failure_ : std::nullopt;
  }

 private:
  static constexpr Timeout kPingTimeout = 15;
  static constexpr std::chrono::seconds kLifetime{60};

  // The record expires, since a forked child inherits it without the ping that would end it.
  [[nodiscard]] bool is_current() const { return failure_ && Clock::now() - confirmed_ < kLifetime; }

  // While the outage is remembered, one ping is always in flight.
  void ping() {
    call_or_fail([&](auto* handler) { return server_.Ping(handler, kPingTimeout); },
                 [this, asked = Clock::now()](const Response& response) {
                   std::unique_lock lock(mutex_);
                   confirmed_ = Clock::now();
                   if (is_slow_outage(response.status, asked) && confirmed_ - needed_ < kLifetime) {
                     lock.unlock();
                     ping();
                   } else {
                     failure_.reset();
                   }
                 });
  }

  XrdCl::FileSystem server_;
  std::mutex mutex_;
  std::optional<Status> failure_;
  Clock::time_point confirmed_;
  Clock::time_point needed_;
};

class UnreachableOrigin final : public Origin {
 public:
  explicit UnreachableOrigin(Status status) : status_(std::move(status)) {}

  void fetch(const Pieces& pieces, FetchOptions /*options*/, Done done) override {
    const std::string note = "the origin is down, and " + std::to_string(total_size(pieces)) + " bytes from offset " +
                             std::to_string(pieces.front().start) + " on are not cached";
    done({.kind = Outcome::Kind::kFailed, .error = with_note(status_, note)});
  }

 private:
  Status status_;
};

}  // namespace

bool is_outage(const Status& status) {
  switch (status.code) {
    case XrdCl::errInvalidAddr:
    case XrdCl::errSocketError:
    case XrdCl::errSocketTimeout:
    case XrdCl::errSocketDisconnected:
    case XrdCl::errStreamDisconnect:
    case XrdCl::errConnectionError:
    case XrdCl::errOperationExpired:
    case XrdCl::errOperationInterrupted:
      return !status.IsOK();
    default:
      return false;
  }
}

bool is_lost_connection(const Status& status) {
  return status.code == XrdCl::errInvalidSession || status.code == XrdCl::errSocketError ||
         status.code == XrdCl::errSocketDisconnected || status.code == XrdCl::errStreamDisconnect ||
         status.code == XrdCl::errTlsError;
}

bool is_unavailable(const Status& status) {
  return status.code == XrdCl::errErrorResponse && status.GetErrorMessage().starts_with("No servers");
}

void record_outage(const std::string& url, const Status& status, std::chrono::steady_clock::time_point asked) {
  if (is_slow_outage(status, asked)) Outage::of(url).record(status);
}

std::optional<Status> known_outage(const std::string& url) { return Outage::of(url).known(); }

std::shared_ptr<Origin> unreachable_origin(const Status& status) { return std::make_shared<UnreachableOrigin>(status); }

}  // namespace hepdeck
