// Measuring a cache, and removing the entries that were used least recently.
#pragma once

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
  bool spared = false;
};

/// The entries to remove, oldest first, so that the rest take at most `target` bytes, as far as spared ones allow.
std::vector<EntryUse> choose_victims(std::vector<EntryUse> entries, std::uint64_t target);

/// Evicts down to `target`, sparing pinned entries and the one named `spared`. Returns the bytes still in use.
std::uint64_t sweep(const std::string& directory, std::uint64_t target, std::string_view spared);

/// Removes an entry's segments and notes, and its directory if nothing else is in it.
void remove_entry(const std::string& path);

/// Makes now the entry's last use.
void mark_used(const std::string& path);

}  // namespace hepdeck
