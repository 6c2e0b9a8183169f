// The interface that the object cache needs from an object store. Each kind of store implements it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>

#include "base/bytes.hpp"

namespace hepdeck::bucket {

using Clock = std::chrono::steady_clock;

/// An object store's failure. The message is for the user, and holds no secret.
class StoreError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A failure that may be temporary.
class StoreDown : public StoreError {
  using StoreError::StoreError;
};

struct ObjectInfo {
  std::string key;
  std::uint64_t size = 0;
  /// The modification time in seconds since 1970, by the store's clock.
  double modified = 0;
};

struct Slice {
  std::string key;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

/// Keys are relative to the cache's prefix. Any thread may call the methods, which block for a bounded time and throw
/// StoreError on failure.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// Calls `each` for the objects whose keys start with `prefix`, in the order of their keys.
  virtual void list(const std::string& prefix, const std::function<void(ObjectInfo)>& each) = 0;
  /// Reads in parallel. A result is nothing if the object does not exist, and short if it ends early or is damaged.
  virtual std::vector<std::optional<Bytes>> get(const std::vector<Slice>& slices) = 0;
  /// Writes an object atomically. Readers see it as soon as this returns.
  virtual void put(const std::string& key, const Bytes& content) = 0;
  /// Removes objects. An object that is already gone is not an error.
  virtual void remove(const std::vector<std::string>& keys) = 0;
};

/// Returns the time that a store is allowed for transferring `bytes`, beyond its timeout.
inline Clock::duration transfer_time(std::uint64_t bytes) {
  constexpr std::uint64_t kSlowestBytesPerMillisecond = 4000;
  return std::chrono::milliseconds(bytes / kSlowestBytesPerMillisecond);
}

}  // namespace hepdeck::bucket
