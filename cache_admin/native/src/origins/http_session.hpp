// The requests for one file at an HTTP server: its URL, the user's credentials, and where redirects led.
#pragma once

#include <chrono>
#include <mutex>
#include <set>

#include "http/client.hpp"
#include "read/counters.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

class HttpSession : public std::enable_shared_from_this<HttpSession> {
 public:
  using Answered = std::function<void(HttpResponse&)>;

  HttpSession(std::string_view url, std::shared_ptr<Counters> counters);

  /// Adds the URL and the credentials to `request`, and sends it. `answered` runs on one of XrdCl's threads.
  void send(HttpRequest request, Answered answered);
  /// Returns "scheme://host:port" of the server that holds the file.
  [[nodiscard]] std::string server() const;
  /// Returns "host:port" of the other server that the latest request for data went to, or nothing.
  [[nodiscard]] std::string redirected_to() const;

 private:
  /// Returns how long a busy server asks to be left alone, if it asks and that is not too long.
  std::optional<std::chrono::seconds> pause_after(const HttpResponse& response);
  /// Updates the session from a response, and returns whether the request should be sent again in another way.
  bool adapt(const HttpRequest& sent, const HttpResponse& response);

  const std::string url_;
  std::shared_ptr<Counters> counters_;
  std::string token_;

  mutable std::mutex mutex_;
  std::set<std::string> asking_for_token_;
  Connections connections_;
  std::chrono::seconds paused_{};
  std::string last_redirect_;
  std::optional<ClientCertificate> certificate_;
  /// Where the first redirect led. Going there directly saves a round trip, and stays with one replica.
  std::string redirect_target_;
  bool may_reuse_redirect_ = true;
};

/// Returns the error for a response that has no file data.
Status failure_of(const HttpResponse& response);

}  // namespace hepdeck
