// The object cache: a store in a bucket that many processes, hosts and users read and fill at once.
#pragma once

#include "bucket/link.hpp"
#include "read/store.hpp"

namespace hepdeck::bucket {

class Bucket final : public Store {
 public:
  /// Runs a job on a thread on which the reader expects its answers.
  using Post = std::function<void(std::function<void()>)>;

  /// Does no I/O, and neither does `open`.
  Bucket(const Settings& settings, std::shared_ptr<Counters> counters, Post post)
      : link_(std::make_shared<Link>(settings, std::move(counters))), post_(std::move(post)) {}

  std::unique_ptr<Entry> open(const Identity& identity) override;
  std::optional<Identity> last_known(const std::string& address) override;
  void forget(const std::string& address) override;

 private:
  std::shared_ptr<Link> link_;
  Post post_;
};

}  // namespace hepdeck::bucket
