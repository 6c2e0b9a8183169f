// The object cache: a store in a bucket that many processes, hosts and users read and fill at once.
#pragma once

#include "bucket/connection.hpp"
#include "read/store.hpp"

namespace hepdeck::bucket {

class Bucket final : public Store {
 public:
  /// Runs a function on a thread on which the reader expects its callbacks.
  using Executor = std::function<void(std::function<void()>)>;

  /// The constructor does no I/O, and neither does `open`.
  Bucket(const Settings& settings, std::shared_ptr<Counters> counters, Executor post)
      : connection_(std::make_shared<Connection>(settings, std::move(counters))), post_(std::move(post)) {}

  std::unique_ptr<Entry> open(const Identity& identity) override;
  std::optional<Identity> last_known(const std::string& address) override;
  void forget(const std::string& address) override;

 private:
  std::shared_ptr<Connection> connection_;
  Executor post_;
};

}  // namespace hepdeck::bucket
