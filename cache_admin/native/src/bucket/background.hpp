// The threads that wait for the store, so that XrdCl's need not.
#pragma once

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "bucket/objects.hpp"

namespace hepdeck::bucket {

/// Starts threads as they are needed, and keeps them. It must never be destroyed.
class Pool {
 public:
  explicit Pool(std::size_t most_threads) : most_threads_(most_threads) {}

  /// Runs `job` later, or throws.
  void run(std::function<void()> job, Clock::duration delay = {});

 private:
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, std::function<void()>> jobs_;
  std::size_t threads_ = 0;
  std::size_t idle_ = 0;
};

/// This process's one `T`. A forked child gets its own, since it has none of the threads that may hold the parent's
/// locks. None is destroyed, because files may be closed at any point of an exit.
template <typename T>
T& of_this_process() {
  struct Owned {
    int process = ::getpid();
    T value;
  };
  static std::atomic<Owned*> current = nullptr;
  Owned* known = current;
  if (known != nullptr && known->process == ::getpid()) return known->value;
  auto fresh = std::make_unique<Owned>();
  return current.compare_exchange_strong(known, fresh.get()) ? fresh.release()->value : known->value;
}

/// Apart, so that slow uploads hold up no read.
struct Pools {
  Pool readers{16};
  Pool writers{4};
};

inline Pools& pools() { return of_this_process<Pools>(); }

}  // namespace hepdeck::bucket
