// Singletons that are safe across a fork.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace hepdeck {

/// Returns this process's instance of `T`. A forked child gets its own, since it has none of the threads that may hold
/// the parent's locks. No instance is destroyed, because files may be closed at any point of an exit.
template <typename T>
T& per_process() {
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

}  // namespace hepdeck
