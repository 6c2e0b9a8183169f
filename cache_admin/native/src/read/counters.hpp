// Byte counts that other processes can watch, and that survive a crash of this one.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace hepdeck {

/// The counts, in the order of the counters file, which `hepdeck_cache.counters` reads.
enum class Count : std::uint8_t {
  kFromCache,
  kFromOrigin,
  kChecked,
  kFaults,
  kFromBucket,
  kFromXCache,
  kUnused,
  kUnchecked
};

class Counters {
 public:
  /// Maps the file, creating it if needed. If that fails, or `path` is empty, the counts stay in this object.
  explicit Counters(const std::string& path = {});
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  void add(Count count, std::uint64_t amount = 1) noexcept;

 private:
  using Slots = std::array<std::uint64_t, 16>;
  Slots own_{};
  Slots* slots_ = &own_;
};

}  // namespace hepdeck
