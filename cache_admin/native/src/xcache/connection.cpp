#include "xcache/connection.hpp"

#include <cstdio>
#include <ctime>
#include <map>

#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck::xcache {
namespace {

// The timeout in seconds. Queries need nothing from the origin or the disk.
constexpr Timeout kQueryTimeout = 5;
constexpr std::chrono::seconds kLongestBackoff{300};

// A server may refuse to give statistics. Then this host's clock is used.
std::uint64_t time_in(const std::string& statistics) {
  constexpr std::string_view kAttribute = " tod=\"";
  const std::size_t at = statistics.find(kAttribute);
  if (at == std::string::npos) return static_cast<std::uint64_t>(std::time(nullptr));
  return std::strtoull(&statistics[at + kAttribute.size()], nullptr, 10);
}

}  // namespace

Connection& Connection::to(const std::string& url) {
  static std::mutex mutex;
  // The map is never destroyed: at exit XrdCl may be gone first, or still be waiting for an answer.
  static auto* const connections = new std::map<std::string, Connection>;
  const std::scoped_lock lock(mutex);
  return connections->try_emplace(url, url).first->second;
}

Connection::Connection(const std::string& url) : url_(url), server_(XrdCl::URL(on_own_connection(url + '/')), false) {}

void Connection::query_info(const InfoCallback& then) {
  std::unique_lock lock(mutex_);
  const bool down = down_;
  const bool retry = down && Clock::now() >= next_try_;
  if (retry) {
    backoff_ = std::min(backoff_ * 2, kLongestBackoff);
    next_try_ = Clock::now() + backoff_;
  }
  lock.unlock();
  if (!down) {
    send_info_queries(then);
    return;
  }
  // Probe in the background, so that no reader waits to learn whether the server is back.
  if (retry) {
    send_info_queries([this](const std::optional<ServerInfo>& server_info) {
      const std::scoped_lock answered(mutex_);
      if (server_info) down_ = false;
    });
  }
  then(std::nullopt);
}

void Connection::send_info_queries(const InfoCallback& then) {
  query(XrdCl::QueryCode::Config, "proxy", [this, then](const std::optional<std::string>& proxy) {
    if (!proxy) {
      then(std::nullopt);
      return;
    }
    query(XrdCl::QueryCode::Stats, "i", [then, proxy_answer = *proxy](const std::optional<std::string>& statistics) {
      if (statistics) {
        then(ServerInfo{.proxy = proxy_answer.substr(0, proxy_answer.find_first_of(" \n")),
                        .now = time_in(*statistics)});
      } else {
        then(std::nullopt);
      }
    });
  });
}

void Connection::query(XrdCl::QueryCode::Code code, const std::string& argument,
                       const std::function<void(std::optional<std::string>)>& then) {
  XrdCl::Buffer buffer;
  buffer.FromString(argument);
  call_or_fail([&](auto* handler) { return server_.Query(code, buffer, handler, kQueryTimeout); },
               [this, then](const Response& response) {
                 if (response.status.IsOK() || response.status.code == XrdCl::errErrorResponse) {
                   const auto* answer = response.as<XrdCl::Buffer>();
                   then(answer ? answer->ToString() : "");
                 } else {
                   report_failure(response.status);
                   then(std::nullopt);
                 }
               });
}

void Connection::evict(const std::string& path, const Continuation& then) {
  // "fevict" is not used, since it would fail the reads of clients that have the file open.
  call_or_fail([&](auto* handler) { return server_.SendCache("evict " + path, handler, kQueryTimeout); }, then);
}

void Connection::report_failure(const Status& status) {
  const bool refusal = status.code == XrdCl::errErrorResponse;
  {
    const std::scoped_lock lock(mutex_);
    if (!refusal && !std::exchange(down_, true)) next_try_ = Clock::now() + backoff_;
    if (std::exchange(refusal ? warned_of_refusal_ : warned_of_outage_, true)) return;
  }
  warn(refusal ? "cannot serve some files" : "does not answer", describe(status));
}

void Connection::report_other_origin(const std::string& server, const std::string& proxy) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(warned_of_other_origin_, true)) return;
  }
  warn("does not cache " + server,
       "It gives its origin as \"" + proxy + "\". If the two are one, list it under origins.");
}

void Connection::warn(const std::string& problem, const std::string& detail) const {
  std::ignore = std::fprintf(stderr, "hepdeck: the XCache %s %s, so reads go straight to the origin. %s\n",
                             url_.c_str(), problem.c_str(), detail.c_str());
}

void Connection::record_success() {
  const std::scoped_lock lock(mutex_);
  if (down_) return;
  backoff_ = kFirstBackoff;
  warned_of_outage_ = false;
}

}  // namespace hepdeck::xcache
