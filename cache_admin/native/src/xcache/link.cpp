#include "xcache/link.hpp"

#include <cstdio>
#include <ctime>
#include <map>

#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck::xcache {
namespace {

// In seconds. These requests need nothing from the origin or the disk.
constexpr Timeout kQueryTimeout = 5;
constexpr std::chrono::seconds kLongestPause{300};

// A server may refuse to give statistics. Then our own clock is the best there is.
std::uint64_t time_in(const std::string& statistics) {
  constexpr std::string_view kAttribute = " tod=\"";
  const std::size_t at = statistics.find(kAttribute);
  if (at == std::string::npos) return static_cast<std::uint64_t>(std::time(nullptr));
  return std::strtoull(&statistics[at + kAttribute.size()], nullptr, 10);
}

}  // namespace

Link& Link::to(const std::string& url) {
  static std::mutex mutex;
  // Never destroyed: at exit XrdCl may be gone first, or still be waiting for an answer.
  static auto* const links = new std::map<std::string, Link>;
  const std::scoped_lock lock(mutex);
  return links->try_emplace(url, url).first->second;
}

Link::Link(const std::string& url) : url_(url), server_(XrdCl::URL(on_own_connection(url + '/')), false) {}

void Link::greet(const Greeted& then) {
  std::unique_lock lock(mutex_);
  const bool down = down_;
  const bool retry = down && Clock::now() >= next_try_;
  if (retry) {
    pause_ = std::min(pause_ * 2, kLongestPause);
    next_try_ = Clock::now() + pause_;
  }
  lock.unlock();
  if (!down) {
    ask(then);
    return;
  }
  // No reader waits to learn whether it is back.
  if (retry) {
    ask([this](const std::optional<Greeting>& greeting) {
      const std::scoped_lock answered(mutex_);
      if (greeting) down_ = false;
    });
  }
  then(std::nullopt);
}

void Link::ask(const Greeted& then) {
  query(XrdCl::QueryCode::Config, "proxy", [this, then](const std::optional<std::string>& proxy) {
    if (!proxy) {
      then(std::nullopt);
      return;
    }
    query(XrdCl::QueryCode::Stats, "i", [then, said = *proxy](const std::optional<std::string>& statistics) {
      if (statistics) {
        then(Greeting{.proxy = said.substr(0, said.find_first_of(" \n")), .now = time_in(*statistics)});
      } else {
        then(std::nullopt);
      }
    });
  });
}

void Link::query(XrdCl::QueryCode::Code code, const std::string& argument,
                 const std::function<void(std::optional<std::string>)>& then) {
  XrdCl::Buffer buffer;
  buffer.FromString(argument);
  call_or_fail([&](auto* handler) { return server_.Query(code, buffer, handler, kQueryTimeout); },
               [this, then](const Response& response) {
                 if (response.status.IsOK() || response.status.code == XrdCl::errErrorResponse) {
                   const auto* answer = response.as<XrdCl::Buffer>();
                   then(answer ? answer->ToString() : "");
                 } else {
                   failed(response.status);
                   then(std::nullopt);
                 }
               });
}

void Link::evict(const std::string& path, const Continuation& then) {
  // Not "fevict", which would fail the reads of those who have the file open.
  call_or_fail([&](auto* handler) { return server_.SendCache("evict " + path, handler, kQueryTimeout); }, then);
}

void Link::failed(const Status& status) {
  const bool refusal = status.code == XrdCl::errErrorResponse;
  {
    const std::scoped_lock lock(mutex_);
    if (!refusal && !std::exchange(down_, true)) next_try_ = Clock::now() + pause_;
    if (std::exchange(refusal ? told_of_refusal_ : told_of_outage_, true)) return;
  }
  tell(refusal ? "cannot serve some files" : "does not answer", words_of(status));
}

void Link::passed_over(const std::string& server, const std::string& proxy) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(told_of_other_origin_, true)) return;
  }
  tell("does not cache " + server,
       "It gives its origin as \"" + proxy + "\". If the two are one, list it under origins.");
}

void Link::tell(const std::string& news, const std::string& detail) const {
  std::ignore = std::fprintf(stderr, "hepdeck: the XCache %s %s, so reads go straight to the origin. %s\n",
                             url_.c_str(), news.c_str(), detail.c_str());
}

void Link::delivered() {
  const std::scoped_lock lock(mutex_);
  if (down_) return;
  pause_ = kFirstPause;
  told_of_outage_ = false;
}

}  // namespace hepdeck::xcache
