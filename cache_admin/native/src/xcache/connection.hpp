// A process's connection to one XCache, with back-off while it is down.
#pragma once

#include <XrdCl/XrdClFileSystem.hh>

#include <chrono>
#include <mutex>
#include <optional>

#include "xrdcl/calls.hpp"

namespace hepdeck::xcache {

class Connection {
 public:
  struct ServerInfo {
    /// The server's answer to the query "proxy": its origin's host:port, or "=" if it forwards.
    std::string proxy;
    /// The present time by the server's clock, which is the one that dates its files.
    std::uint64_t now = 0;
  };
  using InfoCallback = std::function<void(std::optional<ServerInfo>)>;

  /// Returns the one connection to this server, which lasts as long as the process.
  static Connection& to(const std::string& url);

  explicit Connection(const std::string& url);

  /// Asks for the server's origin and time. `then` gets nothing if the server does not answer. If it is known to
  /// be down, that happens at once.
  void query_info(const InfoCallback& then);
  void evict(const std::string& path, const Continuation& then);
  /// Warns the user, unless they have been warned already. Any failure but a refusal by the server begins an outage.
  void report_failure(const Status& status);
  /// Warns the user, once, that this XCache does not cache `server`.
  void report_other_origin(const std::string& server, const std::string& proxy);
  /// Records that the server has delivered data, so that its next outage starts with a short back-off again.
  void record_success();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kFirstBackoff{2};

  void warn(const std::string& problem, const std::string& detail) const;
  void send_info_queries(const InfoCallback& then);
  void query(XrdCl::QueryCode::Code code, const std::string& argument,
             const std::function<void(std::optional<std::string>)>& then);

  std::string url_;
  XrdCl::FileSystem server_;

  std::mutex mutex_;
  bool down_ = false;
  Clock::time_point next_try_;
  std::chrono::seconds backoff_ = kFirstBackoff;
  bool warned_of_outage_ = false;
  bool warned_of_refusal_ = false;
  bool warned_of_other_origin_ = false;
};

}  // namespace hepdeck::xcache
