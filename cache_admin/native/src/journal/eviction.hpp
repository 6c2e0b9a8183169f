// Measuring a cache, and removing the entries that were used least recently.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hepdeck {

struct EntryUse {
  std::string name;
  /// The bytes allocated on disk.
  std::uint64_t bytes = 0;
  /// The last use, in nanoseconds since the epoch.
  std::int64_t last_use = 0;
  bool pinned = false;
  /// Whether the entry has any of the journal's files.
  bool in_use = false;
};

struct CacheUsage {
  std::vector<EntryUse> entries;
  /// The bytes of the entries, the directory and the control file.
  std::uint64_t bytes = 0;
  /// The bytes of the pinned entries.
  std::uint64_t pinned = 0;
};

struct EvictionRequest {
  /// Nothing is evicted from a cache that is no larger than this.
  std::uint64_t above = 0;
  std::uint64_t down_to = 0;
  /// If this is above 0, it overrides `above` and `down_to`: so many bytes are evicted, and a tenth of the rest, to put
  /// off the next eviction.
  std::uint64_t shortfall = 0;
  /// The name of an entry that must not be evicted, besides the pinned ones.
  std::string_view exempt{};
};

struct EvictionResult {
  std::uint64_t freed = 0;
  std::uint64_t bytes = 0;
  /// The bytes that no eviction can free: the pinned entries, the directory and the control file.
  std::uint64_t pinned = 0;
};

CacheUsage measure_cache(const std::string& directory);

/// Returns the entries to remove, oldest first, to free `excess` bytes as far as pinned and exempt entries allow.
std::vector<EntryUse> choose_victims(std::vector<EntryUse> entries, std::uint64_t excess, std::string_view exempt = {});

EvictionResult evict_oldest(const std::string& directory, const EvictionRequest& request);

/// Removes an entry's segments and notes, and its directory if nothing else is in it. Returns false, with errno set, if
/// a file could not be removed.
bool remove_entry(const std::string& path);

/// Sets the entry's last use to the present time.
void mark_used(const std::string& path);

inline std::int64_t last_use_of(const struct stat& entry) {
  return (entry.st_mtim.tv_sec * 1'000'000'000) + entry.st_mtim.tv_nsec;
}

}  // namespace hepdeck
