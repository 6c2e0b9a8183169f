// Seeing what a cache holds. Nothing here changes it, nor any entry's last use.
#pragma once

#include "journal/format.hpp"

namespace hepdeck {

struct EntryReport {
  /// Empty if nothing in the entry names its file.
  std::string address;
  /// Of the file at its origin; nothing if no segment says.
  std::optional<std::uint64_t> size;
  std::uint64_t bytes_cached = 0;
  std::uint64_t hits = 0;
  /// Nanoseconds since the epoch.
  std::int64_t last_use = 0;
  bool pinned = false;
};

struct Damage {
  /// Distinct bytes, and those of `torn`.
  std::uint64_t checked = 0;
  /// In blocks that fail their checksum.
  std::uint64_t corrupt = 0;
  /// After the last sound record of a segment.
  std::uint64_t torn = 0;
  std::uint64_t unreadable_segments = 0;
};

/// The names of the entries, the most recently used first.
std::vector<std::string> entries_by_use(const std::string& directory);
/// Nothing if the entry has none of the journal's files.
std::optional<EntryReport> report_on(const std::string& entry_path);
/// Ascending, with gaps between them.
std::vector<Extent> cached_extents(const std::string& entry_path);
/// Reads every byte.
Damage find_damage(const std::string& entry_path);

}  // namespace hepdeck
