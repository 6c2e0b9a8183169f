#include "bucket/background.hpp"

#include <csignal>
#include <thread>

namespace hepdeck::bucket {

void Pool::run(std::function<void()> job, Clock::duration delay) {
  const std::scoped_lock lock(mutex_);
  if (idle_ <= jobs_.size() && threads_ < most_threads_) {
    std::thread([this] { serve(); }).detach();
    ++threads_;
    ++idle_;
  }
  jobs_.emplace(Clock::now() + delay, std::move(job));
  changed_.notify_all();
}

void Pool::serve() {
  // Signals are for the program's own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (std::unique_lock lock(mutex_);;) {
    if (jobs_.empty()) {
      changed_.wait(lock);
    } else if (const auto due = jobs_.begin()->first; due > Clock::now()) {
      changed_.wait_until(lock, due);
    } else {
      auto next = jobs_.extract(jobs_.begin());
      --idle_;
      lock.unlock();
      try {
        next.mapped()();
      } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody to throw to, and jobs count their own faults
      }
      next = {};
      lock.lock();
      ++idle_;
    }
  }
}

}  // namespace hepdeck::bucket
