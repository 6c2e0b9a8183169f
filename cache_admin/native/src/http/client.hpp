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

struct HttpRequest {
  std::string method = "GET";
  /// Sent as it is: the caller has escaped it.
  std::string url;
  /// "Name: value"
  std::vector<std::string> headers;
  Bytes body;
  std::optional<Signer> signer;
  /// An answer with a longer body is cut off, and fails.
  std::uint64_t max_body = std::uint64_t{1} << 30U;
};

struct HttpResponse {
  /// 0 if no whole answer came; `error` then says why, without the URL.
  long status = 0;
  std::string error;
  /// By name, in lower case.
  std::map<std::string, std::string> headers;
  Bytes body;
};

/// Calls `done` once, on the client's own thread, which it must not keep waiting.
void http_send(HttpRequest request, std::function<void(HttpResponse)> done);

}  // namespace hepdeck
