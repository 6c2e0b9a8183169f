#include "base/thread_pool.hpp"

#include <csignal>
#include <thread>

namespace hepdeck {

void ThreadPool::run(std::function<void()> action, Clock::duration delay) {
  const std::scoped_lock lock(mutex_);
  if (idle_ <= queue_.size() && threads_ < most_threads_) {
    std::thread([this] { serve(); }).detach();
    ++threads_;
    ++idle_;
  }
  queue_.emplace(Clock::now() + delay, std::move(action));
  changed_.notify_all();
}

void ThreadPool::serve() {
  // Signals are for the program's own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (std::unique_lock lock(mutex_);;) {
    if (queue_.empty()) {
      changed_.wait(lock);
    } else if (const auto due = queue_.begin()->first; due > Clock::now()) {
      changed_.wait_until(lock, due);
    } else {
      auto next = queue_.extract(queue_.begin());
      --idle_;
      lock.unlock();
      try {
        next.mapped()();
      } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody to throw to, and actions count their own faults
      }
      next = {};
      lock.lock();
      ++idle_;
    }
  }
}

}  // namespace hepdeck
