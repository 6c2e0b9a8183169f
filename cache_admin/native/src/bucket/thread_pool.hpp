// The threads that wait for the object store, so that XrdCl's threads need not.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "base/per_process.hpp"
#include "bucket/object_store.hpp"

namespace hepdeck::bucket {

/// Starts threads as they are needed, and keeps them. A pool must never be destroyed.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t most_threads) : most_threads_(most_threads) {}

  /// Runs `action` on a thread of the pool after `delay`. Throws if it cannot be queued.
  void run(std::function<void()> action, Clock::duration delay = {});

 private:
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, std::function<void()>> queue_;
  std::size_t threads_ = 0;
  std::size_t idle_ = 0;
};

/// Reads and writes have separate pools, so that slow uploads delay no read.
struct ThreadPools {
  ThreadPool readers{16};
  ThreadPool writers{4};
};

inline ThreadPools& thread_pools() { return per_process<ThreadPools>(); }

}  // namespace hepdeck::bucket
