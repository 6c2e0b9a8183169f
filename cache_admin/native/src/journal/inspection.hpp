// Inspecting a cache. Nothing here changes the cache, nor any entry's last use.
#pragma once

#include "journal/format.hpp"

namespace hepdeck {

struct EntryReport {
  /// The file's address, or empty if nothing in the entry names it.
  std::string address;
  /// The file's size at its origin, or nothing if no segment gives it.
  std::optional<std::uint64_t> size;
  std::uint64_t bytes_cached = 0;
  std::uint64_t hits = 0;
  /// The last use, in nanoseconds since the epoch.
  std::int64_t last_use = 0;
  bool pinned = false;
};

struct Damage {
  /// The distinct cached bytes, plus `torn`.
  std::uint64_t checked = 0;
  /// Bytes in blocks that fail their checksum.
  std::uint64_t corrupt = 0;
  /// Bytes after the last valid record of a segment.
  std::uint64_t torn = 0;
  std::uint64_t unreadable_segments = 0;
};

/// Returns the names of the entries, the most recently used first.
std::vector<std::string> entries_by_use(const std::string& directory);
/// Describes an entry. Returns nothing if it has none of the journal's files.
std::optional<EntryReport> report_on(const std::string& entry_path);
/// Returns an entry's cached extents: ascending, with gaps between them.
std::vector<Extent> cached_extents(const std::string& entry_path);
/// Reads and verifies every byte of an entry.
Damage find_damage(const std::string& entry_path);

}  // namespace hepdeck
