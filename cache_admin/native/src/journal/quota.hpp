// Keeping a cache under its limit, and out of its disk's reserve, while many processes write to it.
//
// A process adds to the control file's usage before it writes, and nothing is ever subtracted. So the usage can only be
// too high, even after a crash. When it would pass the limit, that process measures the cache and evicts down to the
// low watermark. The cache is thus scanned about once each time that the space between the watermarks is filled.
#pragma once

#include <atomic>
#include <chrono>

#include "journal/control.hpp"

namespace hepdeck {

/// The room that a new entry or segment may take beyond its bytes: one disk block each.
constexpr std::uint64_t kDiskBlock = 4096;

/// A watermark that is not given keeps its stored value.
struct Watermarks {
  std::optional<std::uint64_t> limit{};
  std::optional<std::uint64_t> low{};
};

class Quota {
 public:
  /// `limit` applies if the control file is missing or damaged.
  Quota(std::string directory, std::uint64_t limit);

  /// Adopts the stored watermarks, which another process may have changed.
  void follow(const Control& control);
  /// Returns whether `bytes` more may be written to the named entry. Evicts other entries to make room.
  bool reserve(std::uint64_t bytes, const std::string& entry);
  /// Like `reserve`, but reserves nothing ahead. This is for a caller that will not write again.
  bool reserve_exactly(std::uint64_t bytes, const std::string& entry) {
    return charge({.bytes = bytes, .entry = entry});
  }
  /// Returns whether a copy that will replace segments is worth starting. A large copy must fit without eviction.
  [[nodiscard]] bool allows_copy(std::uint64_t bytes) const;
  /// Returns how much to write at a time. A scan misses room that is reserved and not yet used, so a step is a small
  /// share of the limit.
  [[nodiscard]] std::uint64_t step() const;
  /// Stores `watermarks`, and evicts to fit. Returns false, and changes nothing, if the cache cannot be written.
  bool set_watermarks(const Watermarks& watermarks);
  /// Evicts after the filesystem has refused a write for lack of space.
  void shrink_after_refusal();
  /// Lets a private cache grow by `bytes`, which may be negative: the room under a quota that `free_space` misses.
  void allow_growth(std::int64_t bytes);
  /// Adds to the cache's totals. If another process has the lock, the amounts are carried over to the next call.
  void record(const Traffic& traffic);
  /// Returns the cache's access. A cache that has been removed is created again with the access that it first had.
  [[nodiscard]] Access access() const { return Access::of(directory_).value_or(first_access_); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Charge {
    std::uint64_t bytes = 0;
    std::string_view entry{};
  };

  bool charge(const Charge& request);
  /// Returns the stored control, or a new one whose usage is yet to be measured.
  [[nodiscard]] Control current(const ControlUpdate& update) const;
  /// Adds the request to the usage, if there is room or room can be made.
  bool admit(Control& control, const Charge& request);
  bool make_room_under_limit(Control& control, const Charge& request) const;
  bool make_room_on_disk(Control& control, const Charge& request);

  // These are atomics, without a mutex: this object lives as long as the process, and must work in a forked child.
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
