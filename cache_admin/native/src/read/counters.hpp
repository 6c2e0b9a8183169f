// Byte counts and notes that other processes can watch, and that survive a crash of this one.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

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

/// The texts that follow the counts in the file.
enum class Note : std::uint8_t {
  /// The server that a request has long been waiting for.
  kAwaited,
  /// The server of the latest file that was opened and may have other copies.
  kReplica
};

class Counters {
 public:
  /// Maps the file, creating it if needed. If that fails, or `path` is empty, the counts stay in this object.
  explicit Counters(const std::string& path = {});
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  void add(Count count, std::uint64_t amount = 1) noexcept;
  /// Replaces a note, and sets its time to now. A reader may see it half written.
  void note(Note note, std::string_view text) noexcept;

 private:
  struct TimedText {
    std::int64_t time;
    std::array<char, 312> text;
  };
  struct Slots {
    std::array<std::uint64_t, 16> counts;
    std::array<TimedText, 2> notes;
  };
  Slots own_{};
  Slots* slots_ = &own_;
};

}  // namespace hepdeck
