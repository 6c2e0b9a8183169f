// All that a process has read and not yet put in a bucket.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "bucket/objects.hpp"

namespace hepdeck::bucket {

class Filler;

/// How long a Close, or the end of the process, waits for a store that still makes progress.
constexpr std::chrono::seconds kLongestClose{60};

/// It bounds their memory, and sees them off before the process ends.
class Backlog {
 public:
  static Backlog& current();

  void enlist(const std::shared_ptr<Filler>& filler);
  [[nodiscard]] std::vector<std::shared_ptr<Filler>> fillers() const;
  /// False if they are too many, or the process is ending.
  bool reserve(std::uint64_t bytes);
  void release(std::uint64_t bytes);

  /// Whether reads should wait for uploads.
  [[nodiscard]] bool is_long() const;
  /// False if it is still long after `patience`.
  bool shorten(Clock::duration patience);

 private:
  void finish();

  mutable std::mutex mutex_;
  std::condition_variable shortened_;
  std::vector<std::weak_ptr<Filler>> fillers_;
  std::uint64_t bytes_ = 0;
  bool ending_ = false;
};

}  // namespace hepdeck::bucket
