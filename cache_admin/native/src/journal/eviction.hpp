// Measuring a cache, and removing the entries that were used least recently.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hepdeck {

struct EntryUse {
  std::string name;
  /// Allocated on disk.
  std::uint64_t bytes = 0;
  /// Nanoseconds since the epoch.
  std::int64_t last_use = 0;
  bool pinned = false;
  /// Whether it has any of the journal's files.
  bool in_use = false;
};

struct Census {
  std::vector<EntryUse> entries;
  /// Of the entries, the directory and the control file.
  std::uint64_t bytes = 0;
  /// Of the pinned entries.
  std::uint64_t pinned = 0;
};

struct Sweep {
  /// A cache that takes no more than this is left as it is.
  std::uint64_t above = 0;
  std::uint64_t down_to = 0;
  /// If above 0, it stands in for both: this much goes, and a tenth of the rest, to put off the next sweep.
  std::uint64_t shortfall = 0;
  /// The name of an entry that stays, as pinned ones do.
  std::string_view spared{};
};

struct Swept {
  std::uint64_t freed = 0;
  std::uint64_t bytes = 0;
  /// What no sweep can free: the pinned entries, the directory and the control file.
  std::uint64_t pinned = 0;
};

Census take_census(const std::string& directory);

/// The entries to remove, oldest first, to free `excess` bytes as far as those that must stay allow.
std::vector<EntryUse> choose_victims(std::vector<EntryUse> entries, std::uint64_t excess, std::string_view spared = {});

Swept sweep(const std::string& directory, const Sweep& order);

/// Removes an entry's segments and notes, and its directory if nothing else is in it. False, with errno set, if a file
/// stays.
bool remove_entry(const std::string& path);

/// Makes now the entry's last use.
void mark_used(const std::string& path);

inline std::int64_t last_use_of(const struct stat& entry) {
  return (entry.st_mtim.tv_sec * 1'000'000'000) + entry.st_mtim.tv_nsec;
}

}  // namespace hepdeck
