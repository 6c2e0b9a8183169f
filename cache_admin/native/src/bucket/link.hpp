// One process's way to one bucket, and whether it is worth taking.
#pragma once

#include <atomic>
#include <memory>

#include "bucket/notes.hpp"
#include "read/counters.hpp"
#include "read/settings.hpp"

namespace hepdeck::bucket {

/// A time without attempts, which doubles while failures follow each other. It has no lock, which a fork could copy.
class Pause {
 public:
  explicit Pause(Clock::duration longest) : longest_(longest) {}

  [[nodiscard]] bool is_over() const { return Clock::now() >= end_.load(); }
  /// False if there is one already.
  bool begin(Clock::duration at_least = {});

 private:
  Clock::duration longest_;
  std::atomic<Clock::time_point> end_;
  std::atomic<Clock::duration> length_;
};

class Link : public std::enable_shared_from_this<Link> {
 public:
  /// Does no I/O.
  Link(const Settings& settings, std::shared_ptr<Counters> counters);

  [[nodiscard]] Objects& objects() const { return *objects_; }
  [[nodiscard]] Counters& counters() const { return *counters_; }
  /// As the settings give them.
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] Clock::duration timeout() const { return timeout_; }

  /// Never waits. After a failure it is false until a probe in the background has had a quick answer.
  bool is_readable();
  /// Runs `action`, which returns the bytes that it moved. If it throws, or the store is not readable, that is a fault.
  bool try_reading(const std::function<std::uint64_t()>& action);

  [[nodiscard]] bool is_writable() const { return !down_ && writing_pause_.is_over(); }
  /// `lost` is the time that the failure took. A Close waits for that, so it must stay a small part of a run.
  void pause_writing(Clock::duration lost) { writing_pause_.begin(10 * lost); }

 private:
  [[nodiscard]] bool was_slow(Clock::time_point started, std::uint64_t bytes) const;

  std::shared_ptr<Counters> counters_;
  Terms terms_;
  Clock::duration timeout_;
  std::unique_ptr<Objects> objects_;
  std::atomic<bool> down_ = false;
  std::atomic<int> slow_answers_ = 0;
  Pause probing_pause_{std::chrono::seconds(60)};
  Pause writing_pause_{std::chrono::seconds(120)};
};

}  // namespace hepdeck::bucket
