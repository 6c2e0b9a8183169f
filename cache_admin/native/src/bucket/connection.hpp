// A process's connection to one bucket, with back-off after failures.
#pragma once

#include <atomic>
#include <memory>

#include "bucket/format/metadata.hpp"
#include "read/counters.hpp"
#include "read/settings.hpp"

namespace hepdeck::bucket {

/// A period without attempts, which doubles while failures follow each other. It uses no lock, since a fork could copy
/// one that is held.
class Backoff {
 public:
  explicit Backoff(Clock::duration longest) : longest_(longest) {}

  [[nodiscard]] bool is_over() const { return Clock::now() >= end_.load(); }
  /// Starts a period, or returns false if one is under way.
  bool begin(Clock::duration at_least = {});

 private:
  Clock::duration longest_;
  std::atomic<Clock::time_point> end_;
  std::atomic<Clock::duration> length_;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// The constructor does no I/O.
  Connection(const Settings& settings, std::shared_ptr<Counters> counters);

  [[nodiscard]] ObjectStore& objects() const { return *objects_; }
  [[nodiscard]] Counters& counters() const { return *counters_; }
  /// Returns the limits from this process's settings, which may differ from the stored ones.
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] Clock::duration timeout() const { return timeout_; }

  /// Never blocks. After a failure it returns false until a probe in the background has had a quick response.
  bool is_readable();
  /// Runs `action`, which returns the bytes it transferred. Counts a fault if it throws, or the store is not readable.
  bool try_reading(const std::function<std::uint64_t()>& action);

  [[nodiscard]] bool is_writable() const { return !down_ && write_backoff_.is_over(); }
  /// `lost` is the time that the failure took. A Close waits for writes, so that time must stay a small part of a run.
  void pause_writing(Clock::duration lost) { write_backoff_.begin(10 * lost); }

 private:
  [[nodiscard]] bool was_slow(Clock::time_point started, std::uint64_t bytes) const;

  std::shared_ptr<Counters> counters_;
  Limits limits_;
  Clock::duration timeout_;
  std::unique_ptr<ObjectStore> objects_;
  std::atomic<bool> down_ = false;
  std::atomic<int> slow_answers_ = 0;
  Backoff probe_backoff_{std::chrono::seconds(60)};
  Backoff write_backoff_{std::chrono::seconds(120)};
};

}  // namespace hepdeck::bucket
