// What this process knows of one XCache: its kind, and whether it answers.
#pragma once

#include <XrdCl/XrdClFileSystem.hh>

#include <chrono>
#include <mutex>
#include <optional>

#include "xrdcl/calls.hpp"

namespace hepdeck::xcache {

class Link {
 public:
  struct Greeting {
    /// Its answer to the query "proxy": its origin's host:port, or "=" if it forwards.
    std::string proxy;
    /// By its own clock, which is the one that dates its files.
    std::uint64_t now = 0;
  };
  using Greeted = std::function<void(std::optional<Greeting>)>;

  /// One for each server, which lasts as long as the process.
  static Link& to(const std::string& url);

  explicit Link(const std::string& url);

  /// `then` gets nothing if the server does not answer, and at once if it is known to be down.
  void greet(const Greeted& then);
  void evict(const std::string& path, const Continuation& then);
  /// Tells the user, unless it is no news. A failure that is not the server's own answer begins an outage.
  void failed(const Status& status);
  /// Tells the user, once, that it is not the cache of `server`.
  void passed_over(const std::string& server, const std::string& proxy);
  /// It has delivered data, so its next outage starts with a short pause again.
  void delivered();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kFirstPause{2};

  void tell(const std::string& news, const std::string& detail) const;
  void ask(const Greeted& then);
  void query(XrdCl::QueryCode::Code code, const std::string& argument,
             const std::function<void(std::optional<std::string>)>& then);

  std::string url_;
  XrdCl::FileSystem server_;

  std::mutex mutex_;
  bool down_ = false;
  Clock::time_point next_try_;
  std::chrono::seconds pause_ = kFirstPause;
  bool told_of_outage_ = false;
  bool told_of_refusal_ = false;
  bool told_of_other_origin_ = false;
};

}  // namespace hepdeck::xcache
