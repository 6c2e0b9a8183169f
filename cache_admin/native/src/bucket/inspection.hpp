// Setting up an object cache, and looking into it. Everything here waits, and throws StoreError.
#pragma once

#include "bucket/folder.hpp"
#include "bucket/notes.hpp"

namespace hepdeck::bucket {

/// Nothing if none are stored. Throws for a newer format.
std::optional<Terms> stored_terms(Objects& objects);

/// Checks the keys and the format, stores the watermarks of `wanted` if it has any, and evicts to fit.
/// A cache that may only be read is left as it is.
void prepare(Objects& objects, const Terms& wanted);

struct FileReport {
  /// Empty if no object says.
  std::string address;
  std::optional<std::uint64_t> size;
  std::uint64_t bytes_cached = 0;
  std::uint64_t hits = 0;
  double last_use = 0;
  bool pinned = false;
};

/// Nothing if the folder is empty.
std::optional<FileReport> report_on(Objects& objects, const std::string& name);

struct Findings {
  std::uint64_t checked = 0;
  /// In blocks that fail their checksums.
  std::uint64_t corrupt = 0;
  /// In packs without a sound index.
  std::uint64_t broken = 0;
};

Findings verify(Objects& objects, const std::string& name);

}  // namespace hepdeck::bucket
