#include "origins/http_link.hpp"

#include <algorithm>
#include <array>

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

}  // namespace

HttpLink::HttpLink(std::string_view url) : url_(as_requested(url)) {
  if (url_.starts_with("https://")) token_ = find_bearer_token();
  certificate_ = find_certificate();
}

void HttpLink::send(HttpRequest request, Answered answered) {
  HttpRequest sent = request;
  {
    const std::scoped_lock lock(mutex_);
    sent.url = shortcut_.empty() || request.method != "GET" ? url_ : shortcut_;
    sent.certificate = certificate_;
  }
  if (!token_.empty() && server_of(sent.url) == server_of(url_) && !has_own_credentials(sent.url)) {
    sent.headers.push_back("Authorization: Bearer " + token_);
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

bool HttpLink::adapt(const HttpRequest& sent, const HttpResponse& response) {
  if (sent.method != "GET") return false;
  const std::scoped_lock lock(mutex_);
  if (succeeded(response)) {
    if (may_shortcut_ && shortcut_.empty()) shortcut_ = response.redirected_to;
    return false;
  }
  // A redirect's target may be good for one request, or for a short time.
  if (sent.url != url_) {
    shortcut_.clear();
    may_shortcut_ = false;
    return true;
  }
  // An expired or broken proxy must not keep the user from public data.
  if (sent.certificate && (response.hung_up_on_tls || response.bad_certificate)) {
    certificate_.reset();
    return true;
  }
  return false;
}

std::string HttpLink::server() const {
  const std::scoped_lock lock(mutex_);
  return server_of(shortcut_.empty() ? url_ : shortcut_);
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
      // What a gateway says for a server that is down.
      return unreachable("HTTP " + std::to_string(response.status));
    default:
      return response.status >= 500 ? refusal(kXR_ServerError, ": the origin has failed")
                                    : refusal(kXR_InvalidRequest, ": the origin's answer is not a part of the file");
  }
}

}  // namespace hepdeck
