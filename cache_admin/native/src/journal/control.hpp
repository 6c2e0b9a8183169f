// The control file: the cache's format, its watermarks, an upper estimate of its size, and its totals.
#pragma once

#include <chrono>

#include "journal/access.hpp"
#include "journal/format.hpp"

namespace hepdeck {

constexpr std::uint64_t kDefaultLimit = 20'000'000'000;
constexpr std::uint64_t kCeilingSeconds = 86'400;

/// Returns the time in seconds since the epoch.
std::uint64_t seconds_now();
/// Whether `time` is less than `seconds` from now, either way: the clock of the host that wrote it may be ahead.
bool is_within(std::uint64_t seconds, std::uint64_t time);

/// Bytes that readers asked for, and that the cache had or lacked.
struct Traffic {
  std::uint64_t hit = 0;
  std::uint64_t missed = 0;

  Traffic& operator+=(const Traffic& other) {
    hit += other.hit;
    missed += other.missed;
    return *this;
  }
};

struct Control {
  std::uint64_t version = kFormatVersion;
  std::uint64_t limit = kDefaultLimit;
  std::uint64_t usage = 0;
  /// The low watermark that the user chose, or 0.
  std::uint64_t chosen_low_watermark = 0;
  Traffic traffic{};
  /// When a scan last found that evicting makes no room, in seconds since the epoch, or 0.
  std::uint64_t pinned_full_at = 0;
  /// A lower limit, for a quota that the filesystem does not show. `ceiling_at` is when it was set, or 0.
  std::uint64_t ceiling = 0;
  std::uint64_t ceiling_at = 0;

  /// Returns a copy whose limit is lowered to the ceiling, unless the ceiling has expired.
  [[nodiscard]] Control under_ceiling() const;

  /// Returns the size at which eviction stops, which is never above the limit.
  [[nodiscard]] std::uint64_t low_watermark() const {
    return chosen_low_watermark > 0 && chosen_low_watermark < limit ? chosen_low_watermark : limit - (limit / 10);
  }
};

/// Returns nothing if the control file is missing or damaged.
std::optional<Control> read_control(const std::string& directory);

/// The control file, opened for a change, and locked where the filesystem has locks.
class ControlUpdate {
 public:
  /// A process that is suspended while it holds the lock must not hold up the others' reads.
  static constexpr std::chrono::milliseconds kLockTimeout{2000};

  /// If `creating` is given, creates the directory and the file as needed.
  explicit ControlUpdate(const std::string& directory, const std::optional<Access>& creating = std::nullopt,
                         std::chrono::milliseconds lock_timeout = kLockTimeout);
  ControlUpdate(const ControlUpdate&) = delete;
  ControlUpdate& operator=(const ControlUpdate&) = delete;
  ~ControlUpdate();

  /// Whether the control file can be changed.
  explicit operator bool() const { return file_ && !busy_; }
  /// Whether another process kept the lock for too long.
  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] std::optional<Control> read() const;
  [[nodiscard]] bool write(const Control& control) const;

 private:
  Descriptor file_;
  bool busy_ = false;
};

}  // namespace hepdeck
