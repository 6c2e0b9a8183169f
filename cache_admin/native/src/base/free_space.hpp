// How much room a directory has on its disk and under its quotas, and how much of that a cache must leave.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <limits>
#include <string>

namespace hepdeck {

constexpr std::uint64_t kLargestReserve = 2'000'000'000;

/// The size and free space of a disk or a quota, in bytes. The default is unbounded.
struct Space {
  std::uint64_t size = std::numeric_limits<std::int64_t>::max();
  std::uint64_t free = std::numeric_limits<std::int64_t>::max();

  /// Returns how many bytes every cache must leave free.
  [[nodiscard]] std::uint64_t reserve() const { return std::min(size / 10, kLargestReserve); }
  /// Returns how much a cache must evict before it writes `bytes`. It allows a quarter of the reserve more, for writes
  /// that are under way.
  [[nodiscard]] std::uint64_t shortfall(std::uint64_t bytes) const {
    const std::uint64_t needed = reserve() + (reserve() / 4) + bytes;
    return needed - std::min(needed, free);
  }
};

/// Each member describes the disk or quota that has the least room above its reserve.
struct FreeSpace {
  /// The tighter of the disk and the group's quota.
  Space for_group;
  /// The tighter of `for_group` and the user's quota.
  Space for_user;
};

/// Measures the space for `directory`, which need not exist yet. A quota counts if statvfs(3) or quotactl(2) shows it.
FreeSpace free_space(const std::string& directory);

/// Returns the size to which a cache shrinks when a quota that `free_space` does not show has refused a write.
inline std::uint64_t ceiling_after_refusal(std::uint64_t held) {
  return std::max(held / 4, held - std::min(held, kLargestReserve));
}

inline bool is_out_of_space(int error) { return error == ENOSPC || error == EDQUOT; }

}  // namespace hepdeck
