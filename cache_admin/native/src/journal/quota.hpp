// Keeping a cache under its limit, and out of its disk's reserve, while many processes write to it.
//
// A process adds to the control file's usage before it writes, and nothing is ever taken off. So usage can only be too
// high, even after a crash. When it would pass the limit, that process measures the cache and evicts down to the low
// watermark. The cache is thus scanned about once for each time that the space between the two is written.
#pragma once

#include <atomic>
#include <chrono>

#include "journal/control.hpp"

namespace hepdeck {

/// The room that a new entry or segment may take beyond its bytes: one disk block each.
constexpr std::uint64_t kDiskBlock = 4096;

/// What is not given stays as it is stored.
struct Watermarks {
  std::optional<std::uint64_t> limit{};
  std::optional<std::uint64_t> low{};
};

class Quota {
 public:
  /// `limit` stands in if the control file is missing or damaged.
  Quota(std::string directory, std::uint64_t limit);

  /// Takes note of the stored watermarks, which another process may have changed.
  void follow(const Control& control);
  /// Whether `bytes` more may be written to the named entry. Evicts others to make room.
  bool reserve(std::uint64_t bytes, const std::string& entry);
  /// The same for a caller that will not write again, and so needs no room in hand.
  bool reserve_exactly(std::uint64_t bytes, const std::string& entry) {
    return charge({.bytes = bytes, .entry = entry});
  }
  /// Whether a copy that will replace segments is worth starting. A large one must fit in room that is free anyway.
  [[nodiscard]] bool allows_copy(std::uint64_t bytes) const;
  /// How much to write at a time. Room that is reserved and not yet used escapes a scan, so this is a small share.
  [[nodiscard]] std::uint64_t step() const;
  /// Stores `watermarks`, and evicts to fit. False if the cache cannot be written, and is left as it is.
  bool settle(const Watermarks& watermarks);
  /// Evicts after the filesystem has refused a write for lack of space.
  void give_back();
  /// Lets a private cache grow by `bytes`, which may be negative: the room under a quota that `free_space` misses.
  void allow_growth(std::int64_t bytes);
  /// Adds to the cache's totals. If another process has the lock, that waits for the next call.
  void record(const Traffic& traffic);
  /// A cache that has been removed is created again as it was.
  [[nodiscard]] Access access() const { return Access::of(directory_).value_or(first_access_); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Charge {
    std::uint64_t bytes = 0;
    std::string_view entry{};
  };

  bool charge(const Charge& request);
  /// The stored control, or a new one that asks for a measurement.
  [[nodiscard]] Control current(const ControlUpdate& update) const;
  /// Adds the request to the usage, if there is room or room can be made.
  bool admit(Control& control, const Charge& request);
  bool make_room_under_limit(Control& control, const Charge& request) const;
  bool make_room_on_disk(Control& control, const Charge& request);

  // Atomics and no mutex: this object lives as long as the process, and must work in a forked child.
  std::string directory_;
  Access first_access_;
  std::atomic<std::uint64_t> limit_;
  std::atomic<std::uint64_t> low_watermark_ = 0;
  std::atomic<std::uint64_t> limit_in_force_;
  std::atomic<std::uint64_t> disk_reserve_;
  std::atomic<std::uint64_t> credit_ = 0;
  std::atomic<int> credited_process_ = 0;
  std::atomic<std::uint64_t> unrecorded_hit_ = 0;
  std::atomic<std::uint64_t> unrecorded_missed_ = 0;
  std::atomic<Clock::time_point> retry_at_ = Clock::time_point::min();
};

}  // namespace hepdeck
