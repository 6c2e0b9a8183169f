// What the object cache needs from an object store. Each kind of store implements this.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>

#include "base/bytes.hpp"

namespace hepdeck::bucket {

using Clock = std::chrono::steady_clock;

/// Its text is for the user, and holds no secret.
class StoreError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A failure that may pass by itself.
class StoreDown : public StoreError {
  using StoreError::StoreError;
};

struct Listed {
  std::string key;
  std::uint64_t size = 0;
  /// In seconds since 1970, by the store's clock.
  double modified = 0;
};

struct Slice {
  std::string key;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

/// Keys are below the cache's prefix. Any thread may call it. A call waits, for a bounded time, and throws StoreError.
class Objects {
 public:
  virtual ~Objects() = default;

  /// Calls `each` for the objects whose keys start with `prefix`, in the order of their keys.
  virtual void list(const std::string& prefix, const std::function<void(Listed)>& each) = 0;
  /// In parallel. Nothing for an object that does not exist; fewer bytes than asked if it ends early or is damaged.
  virtual std::vector<std::optional<Bytes>> get(const std::vector<Slice>& slices) = 0;
  /// Readers see all of the object or none, and do so as soon as this returns.
  virtual void put(const std::string& key, const Bytes& content) = 0;
  /// One that is gone already is no error.
  virtual void remove(const std::vector<std::string>& keys) = 0;
};

/// The time that a store is allowed for moving `bytes`, beyond its timeout.
inline Clock::duration transfer_time(std::uint64_t bytes) {
  constexpr std::uint64_t kSlowestBytesPerMillisecond = 4000;
  return std::chrono::milliseconds(bytes / kSlowestBytesPerMillisecond);
}

}  // namespace hepdeck::bucket
