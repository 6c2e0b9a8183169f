// Threads that run actions, at once or after a delay.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

namespace hepdeck {

/// Starts threads as they are needed, and keeps them. A pool must never be destroyed.
class ThreadPool {
 public:
  using Clock = std::chrono::steady_clock;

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

}  // namespace hepdeck
