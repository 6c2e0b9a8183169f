// The request and response types of the HTTP client.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/bytes.hpp"

namespace hepdeck {

/// The credentials for AWS Signature Version 4, with the service s3.
struct Signer {
  std::string region;
  std::string access_key;
  std::string secret_key;
};

struct HttpResponse {
  /// The HTTP status, or 0 if no complete response came. `error` then says why, without the URL.
  long status = 0;
  std::string error;
  /// Whether the server could not be reached or stopped sending, as opposed to, say, having a bad certificate.
  bool unreachable = false;
  /// The server ended a TLS connection without an answer, which is also how it refuses a client's certificate.
  bool hung_up_on_tls = false;
  /// The request's own certificate cannot be loaded.
  bool bad_certificate = false;
  /// Whether a redirect has led to one of dCache's pools, which keeps a mover until the connection is closed.
  bool holds_mover = false;
  /// How many bytes of the body have arrived.
  std::uint64_t received = 0;
  /// The URL to which the last redirect led, or empty. It may hold credentials.
  std::string redirected_to;
  /// The headers by their lower-case names.
  std::map<std::string, std::string> headers;
  Bytes body;
};

/// The paths of two PEM files, which may be the same file.
struct ClientCertificate {
  std::string certificate;
  std::string key;
};

/// Connections that only some requests use, and that are closed with the last copy of the pointer.
using Connections = std::shared_ptr<void>;

struct HttpRequest {
  std::string method = "GET";
  /// The URL is sent unchanged, so the caller must have escaped it.
  std::string url;
  /// Each header is "Name: value". Authorization does not follow a redirect to another scheme, host or port.
  std::vector<std::string> headers;
  Bytes body;
  /// A signed request follows no redirect.
  std::optional<Signer> signer;
  /// A response with a longer body is aborted, and fails.
  std::uint64_t max_body = std::uint64_t{1} << 30U;
  /// If true, the body of a response other than 206 is dropped after about a kilobyte, which is not a failure.
  bool partial_only = false;
  std::optional<ClientCertificate> certificate = std::nullopt;
  /// If null, the request uses the process's connections.
  Connections connections = nullptr;
  /// Whether the request only asks if the server is alive: on a new connection, and briefly.
  bool is_probe = false;
  /// While this flag is set, the request ends as soon as the server has been silent for as long as a probe may take.
  std::shared_ptr<std::atomic<bool>> is_server_dead = nullptr;
  /// If set, this callback gets the body as it arrives, on the client's thread, and the response's `body` stays empty.
  /// Returning false ends the transfer early, which is not a failure.
  std::function<bool(const HttpResponse& so_far, ByteView part)> receive = nullptr;
};

}  // namespace hepdeck
