// The bytes that a process has read and not yet uploaded to a bucket.
#pragma once

#include <condition_variable>
#include <mutex>

#include "bucket/object_store.hpp"

namespace hepdeck::bucket {

/// Reads wait for uploads while the backlog is above this size.
constexpr std::uint64_t kLongBacklog = 64UL << 20;

/// Counts those bytes, to bound the memory that they take.
class Backlog {
 public:
  static Backlog& current();

  /// Adds `bytes`. Returns false if the backlog would grow too large, or is closed.
  bool reserve(std::uint64_t bytes);
  void release(std::uint64_t bytes);
  /// Refuses all further bytes, since the process is ending.
  void close();

  /// Whether reads should wait for uploads.
  [[nodiscard]] bool is_long() const;
  /// Returns false if the backlog is still long after `timeout`.
  bool wait_until_short(Clock::duration timeout);

 private:
  mutable std::mutex mutex_;
  std::condition_variable shortened_;
  std::uint64_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace hepdeck::bucket
