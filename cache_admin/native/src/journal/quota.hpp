// Keeping a cache under its limit while many processes write to it.
//
// A process adds to the control file's usage before it writes, and nothing is ever taken off. So usage can only be too
// high, even after a crash. When it would pass the limit, that process measures the cache and evicts down to nine
// tenths. The cache is thus scanned about once for each tenth of the limit that is written.
#pragma once

#include <atomic>
#include <chrono>

#include "journal/control.hpp"

namespace hepdeck {

class Quota {
 public:
  /// `limit` stands in if the control file is missing or damaged.
  Quota(std::string directory, std::uint64_t limit) : directory_(std::move(directory)), limit_(limit) {}

  /// Whether `bytes` more may be written to the named entry. Evicts others to make room.
  bool reserve(std::uint64_t bytes, const std::string& entry);
  /// The same for a copy that will replace segments. A large one gets only room that is free anyway.
  bool reserve_copy(std::uint64_t bytes, const std::string& entry);
  /// How much to write at a time. Room that is reserved and not yet used escapes a scan, so this is a small share.
  [[nodiscard]] std::uint64_t step() const;
  /// Stores `limit`, if given, and evicts to fit. A cache that cannot be written is left as it is.
  void settle(std::optional<std::uint64_t> limit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Charge {
    std::uint64_t bytes = 0;
    std::string_view entry{};
    bool may_evict = true;
    std::optional<std::uint64_t> new_limit{};
  };

  bool charge(const Charge& request);

  // Atomics and no mutex: this object lives as long as the process, and must work in a forked child.
  std::string directory_;
  std::atomic<std::uint64_t> limit_;
  std::atomic<std::uint64_t> credit_ = 0;
  std::atomic<int> credited_process_ = 0;
  std::atomic<Clock::time_point> retry_at_ = Clock::time_point::min();
};

}  // namespace hepdeck
