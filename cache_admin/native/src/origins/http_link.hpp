// The way to one file at an HTTP server: its URL, the user's credentials, and where redirects led.
#pragma once

#include <mutex>

#include "http/client.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

class HttpLink : public std::enable_shared_from_this<HttpLink> {
 public:
  using Answered = std::function<void(HttpResponse&)>;

  explicit HttpLink(std::string_view url);

  /// Fills in the URL and the credentials. `answered` runs on one of XrdCl's threads.
  void send(HttpRequest request, Answered answered);
  /// "scheme://host:port" of the server that holds the file.
  [[nodiscard]] std::string server() const;

 private:
  /// Learns from an answer, and says whether the request should be sent again in another way.
  bool adapt(const HttpRequest& sent, const HttpResponse& response);

  const std::string url_;
  std::string token_;

  mutable std::mutex mutex_;
  bool sends_token_ = false;
  std::optional<ClientCertificate> certificate_;
  /// Where the first redirect led. To go there at once saves a round trip, and stays with one replica.
  std::string shortcut_;
  bool may_shortcut_ = true;
};

/// The error for an answer that has no file data.
Status failure_of(const HttpResponse& response);

}  // namespace hepdeck
