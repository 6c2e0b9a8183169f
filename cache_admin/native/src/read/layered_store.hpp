// One store in front of another.
#pragma once

#include "read/counters.hpp"
#include "read/store.hpp"

namespace hepdeck {

/// Bytes from `back` are added to `front`, and bytes from the origin to both. Either store may fail without the other.
class LayeredStore final : public Store {
 public:
  /// `front` serves `Entry::read`, as a journal does, and `back` serves `Entry::fetch`, as a bucket does.
  LayeredStore(std::shared_ptr<Store> front, std::shared_ptr<Store> back, std::shared_ptr<Counters> counters)
      : front_(std::move(front)), back_(std::move(back)), counters_(std::move(counters)) {}

  std::unique_ptr<Entry> open(const Identity& identity) override;
  std::optional<Identity> last_known(const std::string& address) override;
  void forget(const std::string& address) override;

 private:
  std::shared_ptr<Store> front_;
  std::shared_ptr<Store> back_;
  std::shared_ptr<Counters> counters_;
};

}  // namespace hepdeck
