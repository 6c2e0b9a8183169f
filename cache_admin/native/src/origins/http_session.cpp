#include "origins/http_session.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/hash.hpp"
#include "http/credentials.hpp"
#include "origins/source.hpp"
#include "read/address.hpp"

namespace hepdeck {
namespace {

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

// A table of the servers, by hash, that have served a file only with the token. It saves later files a round trip.
// Servers may share a slot. There is no mutex, since a process may fork at any time.
std::atomic<std::uint64_t>& token_slot(std::uint64_t server) {
  static std::array<std::atomic<std::uint64_t>, 64> slots{};
  return slots.at(server % slots.size());
}

std::uint64_t server_hash(std::string_view url) { return hash64(bytes_of(server_of(url))); }

}  // namespace

HttpSession::HttpSession(std::string_view url) : url_(as_requested(url)) {
  if (url_.starts_with("https://") && !has_own_credentials(url_)) token_ = find_bearer_token();
  sends_token_ = !token_.empty() && token_slot(server_hash(url_)) == server_hash(url_);
  certificate_ = find_certificate();
}

void HttpSession::send(HttpRequest request, Answered answered) {
  HttpRequest sent = request;
  {
    const std::scoped_lock lock(mutex_);
    sent.url = redirect_target_.empty() || request.method != "GET" ? url_ : redirect_target_;
    sent.certificate = certificate_;
    if (sends_token_ && server_of(sent.url) == server_of(url_) && !has_own_credentials(sent.url)) {
      sent.headers.push_back("Authorization: Bearer " + token_);
    }
  }
  http_send(sent, [self = shared_from_this(), request = std::move(request), sent,
                   answered = std::move(answered)](HttpResponse response) {
    post([self, request, sent, answered, response = std::move(response)]() mutable {
      if (self->adapt(sent, response)) {
        self->send(request, answered);
      } else {
        answered(response);
      }
    });
  });
}

bool HttpSession::adapt(const HttpRequest& sent, const HttpResponse& response) {
  if (sent.method != "GET") return false;
  const std::scoped_lock lock(mutex_);
  // The token is sent only after a refusal, so a server of public data never sees it.
  if (sent.url == url_ && !token_.empty() && !carries_token(sent) && asks_for_login(response)) {
    sends_token_ = true;
    return true;
  }
  if (succeeded(response)) {
    if (carries_token(sent)) token_slot(server_hash(url_)) = server_hash(url_);
    if (may_reuse_redirect_ && redirect_target_.empty()) redirect_target_ = response.redirected_to;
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
