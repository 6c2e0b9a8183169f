// HTTP requests that do not block, over connections that are kept.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/bytes.hpp"

namespace hepdeck {

/// For AWS Signature Version 4, with the service s3.
struct Signer {
  std::string region;
  std::string access_key;
  std::string secret_key;
};

struct HttpResponse {
  /// 0 if no whole answer came; `error` then says why, without the URL.
  long status = 0;
  std::string error;
  /// Whether the failure was that the server could not be reached or fell silent, and not, say, a bad certificate.
  bool unreachable = false;
  /// The server ended a TLS connection without an answer, which is also how it refuses a client's certificate.
  bool hung_up_on_tls = false;
  /// The request's own certificate cannot be loaded.
  bool bad_certificate = false;
  /// How much of the body has come.
  std::uint64_t received = 0;
  /// Where the last redirect led, or empty. It may hold credentials.
  std::string redirected_to;
  /// By name, in lower case.
  std::map<std::string, std::string> headers;
  Bytes body;
};

/// PEM files, which may be one and the same.
struct ClientCertificate {
  std::string certificate;
  std::string key;
};

struct HttpRequest {
  std::string method = "GET";
  /// Sent as it is: the caller has escaped it.
  std::string url;
  /// "Name: value". Authorization does not follow a redirect to another scheme, host or port.
  std::vector<std::string> headers;
  Bytes body;
  /// A signed request follows no redirect.
  std::optional<Signer> signer;
  /// An answer with a longer body is cut off, and fails.
  std::uint64_t max_body = std::uint64_t{1} << 30U;
  /// A body that is not partial content ends after its first kilobyte or so, which is no failure.
  bool partial_only = false;
  std::optional<ClientCertificate> certificate = std::nullopt;
  /// If set, it gets the body as it arrives, on the client's thread, and `body` stays empty. By returning false it
  /// ends the transfer early, which is no failure.
  std::function<bool(const HttpResponse& so_far, ByteView part)> receive = nullptr;
};

/// Calls `done` once, on the client's own thread, which it must not keep waiting.
///
/// A request that is under way at a fork is answered in the parent only. The client stops in an exit handler that the
/// first request registers; what is unanswered then fails, and later requests fail on the caller's thread.
void http_send(HttpRequest request, std::function<void(HttpResponse)> done);

}  // namespace hepdeck
