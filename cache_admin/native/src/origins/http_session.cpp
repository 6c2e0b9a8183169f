#include "origins/http_session.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/hash.hpp"
#include "http/credentials.hpp"
#include "origins/source.hpp"
#include "read/address.hpp"
#include "xrdcl/wait.hpp"

namespace hepdeck {
namespace {

// The most that a file's requests wait in a row where a server asks for that.
constexpr std::chrono::seconds kLongestPause{180};

// Object stores refuse a request that is authorised in two ways.
bool has_own_credentials(std::string_view url) {
  const std::size_t host = url.find("://") + 3;
  if (url.substr(host, url.find_first_of("/?", host) - host).find('@') != std::string_view::npos) return true;
  const std::string_view query = url.substr(std::min(url.find('?'), url.size()));
  return std::ranges::any_of(std::array{"Signature=", "?sig=", "&sig="},
                             [&](const char* mark) { return query.find(mark) != std::string_view::npos; });
}

bool succeeded(const HttpResponse& response) { return response.status / 100 == 2; }

bool carries_token(const HttpRequest& request) {
  return std::ranges::any_of(request.headers, [](const auto& line) { return line.starts_with("Authorization: "); });
}

// Some servers hide a private file behind 404, or send a login page.
bool asks_for_login(const HttpResponse& response) {
  return response.status == 401 || response.status == 403 || response.status == 404 ||
         (response.status == 200 && header_of(response, "content-type").starts_with("text/html"));
}

bool wants_token_after_redirect(const HttpResponse& response) {
  return (response.status == 401 || response.status == 403) && response.redirected_to.starts_with("https://") &&
         !has_own_credentials(response.redirected_to);
}

std::string host_of(std::string_view url) {
  const std::string server = server_of(url);
  return server.substr(server.find("://") + 3);
}

// Any answer shows that the server is alive, also a refusal.
std::shared_ptr<Wait> wait_for(const HttpRequest& request, const std::shared_ptr<Counters>& counters) {
  HttpRequest probe;
  probe.method = "OPTIONS";
  probe.url = server_of(request.url) + '/';
  probe.is_probe = true;
  return Wait::begin(host_of(request.url), counters, [probe, is_dead = request.is_server_dead](const auto&) {
    http_send(probe,
              [is_dead](const HttpResponse& answer) { *is_dead = answer.unreachable && !answer.hung_up_on_tls; });
  });
}

// A table of the servers, by hash, that have served a file only with the token. It saves later files a round trip.
// Servers may share a slot. There is no mutex, since a process may fork at any time.
std::atomic<std::uint64_t>& token_slot(std::uint64_t server) {
  static std::array<std::atomic<std::uint64_t>, 64> slots{};
  return slots.at(server % slots.size());
}

std::uint64_t server_hash(std::string_view url) { return hash64(bytes_of(server_of(url))); }

}  // namespace

HttpSession::HttpSession(std::string_view url, std::shared_ptr<Counters> counters)
    : url_(as_requested(url)), counters_(std::move(counters)) {
  if (url_.starts_with("https://") && !has_own_credentials(url_)) token_ = find_bearer_token();
  if (!token_.empty() && token_slot(server_hash(url_)) == server_hash(url_)) asking_for_token_.insert(server_of(url_));
  certificate_ = find_certificate();
}

void HttpSession::send(HttpRequest request, Answered answered) {
  HttpRequest sent = request;
  {
    const std::scoped_lock lock(mutex_);
    sent.url = redirect_target_.empty() || request.method != "GET" ? url_ : redirect_target_;
    sent.certificate = certificate_;
    sent.connections = connections_;
    if (asking_for_token_.contains(server_of(sent.url)) && !has_own_credentials(sent.url)) {
      sent.headers.push_back("Authorization: Bearer " + token_);
    }
  }
  sent.is_server_dead = std::make_shared<std::atomic<bool>>(false);
  http_send(sent, [self = shared_from_this(), request = std::move(request), sent, wait = wait_for(sent, counters_),
                   answered = std::move(answered)](HttpResponse response) {
    post([self, request, sent, wait, answered, response = std::move(response)]() mutable {
      if (const auto pause = self->pause_after(response)) {
        after(*pause, [self, request, wait, answered] { self->send(request, answered); });
      } else if (self->adapt(sent, response)) {
        self->send(request, answered);
      } else {
        answered(response);
      }
    });
  });
}

std::optional<std::chrono::seconds> HttpSession::pause_after(const HttpResponse& response) {
  const std::scoped_lock lock(mutex_);
  if (succeeded(response)) paused_ = {};
  const std::string asked = header_of(response, "retry-after");
  if ((response.status != 429 && response.status != 503) || asked.empty()) return std::nullopt;
  const time_t date = curl_getdate(asked.c_str(), nullptr);
  const bool is_number = asked.find_first_not_of("0123456789") == std::string::npos;
  const long seconds = is_number ? std::strtol(asked.c_str(), nullptr, 10) : date - std::time(nullptr);
  const std::chrono::seconds pause(std::max(seconds, 1L));
  if (pause > kLongestPause - paused_) return std::nullopt;
  paused_ += pause;
  return pause;
}

bool HttpSession::adapt(const HttpRequest& sent, const HttpResponse& response) {
  if (sent.method != "GET") return false;
  const std::scoped_lock lock(mutex_);
  last_redirect_ = sent.url == url_ ? response.redirected_to : sent.url;
  // The token is sent only after a refusal, so a server of public data never sees it.
  if (sent.url == url_ && !token_.empty() && !carries_token(sent) && asks_for_login(response)) {
    asking_for_token_.insert(server_of(url_));
    return true;
  }
  // A data server may want the token too, and the redirect need not carry it there.
  if (carries_token(sent) && wants_token_after_redirect(response) &&
      asking_for_token_.insert(server_of(response.redirected_to)).second) {
    redirect_target_ = response.redirected_to;
    return true;
  }
  // The mover has ended with the connection of this request. The next one is kept until the file is closed.
  const bool has_lost_mover = response.holds_mover && !connections_;
  if (has_lost_mover) connections_ = new_connections();
  if (succeeded(response)) {
    if (carries_token(sent)) token_slot(server_hash(url_)) = server_hash(url_);
    if (may_reuse_redirect_ && redirect_target_.empty() && !has_lost_mover) redirect_target_ = response.redirected_to;
    return false;
  }
  // A redirect's target may be good for one request, or for a short time.
  if (sent.url != url_) {
    redirect_target_.clear();
    may_reuse_redirect_ = false;
    return true;
  }
  // An expired or broken proxy must not keep the user from public data.
  if (sent.certificate && (response.hung_up_on_tls || response.bad_certificate)) {
    certificate_.reset();
    return true;
  }
  return false;
}

std::string HttpSession::server() const {
  const std::scoped_lock lock(mutex_);
  return server_of(redirect_target_.empty() ? url_ : redirect_target_);
}

std::string HttpSession::redirected_to() const {
  const std::scoped_lock lock(mutex_);
  return last_redirect_.empty() || host_of(last_redirect_) == host_of(url_) ? "" : host_of(last_redirect_);
}

Status failure_of(const HttpResponse& response) {
  if (response.hung_up_on_tls) {
    return {XrdCl::stError, XrdCl::errSocketDisconnected, 0,
            "The origin ended the TLS connection. It may want a valid X.509 proxy: " + response.error};
  }
  if (response.unreachable) return unreachable(response.error);
  if (response.status == 0) return {XrdCl::stError, XrdCl::errInvalidResponse, 0, "HTTP failed: " + response.error};
  const auto refusal = [&](XErrorCode code, const char* meaning) {
    return Status(XrdCl::stError, XrdCl::errErrorResponse, code, "HTTP " + std::to_string(response.status) + meaning);
  };
  // The body is left out: it may quote the URL with its credentials.
  switch (response.status) {
    case 401:
    case 403:
      return refusal(kXR_NotAuthorized, ": the origin refuses you. Check your token, proxy or signed URL");
    case 404:
    case 410:
      // XRootD's redirectors say the same of a file whose servers are down.
      if (std::ranges::search(response.body, bytes_of("No servers")).begin() != response.body.end()) {
        return {XrdCl::stError, XrdCl::errErrorResponse, kXR_NotFound, "No servers have the file"};
      }
      return refusal(kXR_NotFound, ": there is no such file");
    case 408:
    case 429:
      return refusal(kXR_Overloaded, ": the origin is too busy");
    case 502:
    case 503:
    case 504:
      // A gateway gives these statuses for a server that is down.
      return unreachable("HTTP " + std::to_string(response.status));
    default:
      return response.status >= 500 ? refusal(kXR_ServerError, ": the origin has failed")
                                    : refusal(kXR_InvalidRequest, ": the origin's answer is not a part of the file");
  }
}

}  // namespace hepdeck
