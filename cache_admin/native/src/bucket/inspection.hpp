// Setting up and inspecting an object cache. Every function here blocks, and throws StoreError.
#pragma once

#include "bucket/folder.hpp"
#include "bucket/format/metadata.hpp"

namespace hepdeck::bucket {

/// Returns the limits in the control object, or nothing if none are stored. Throws for a newer format.
std::optional<Limits> stored_limits(ObjectStore& objects);

/// Checks the keys and the format, stores the watermarks of `wanted` if it has any, and evicts to fit.
/// A cache that may only be read is left as it is.
void prepare(ObjectStore& objects, const Limits& wanted);

struct FileReport {
  /// The file's address, or empty if no object names it.
  std::string address;
  std::optional<std::uint64_t> size;
  std::uint64_t bytes_cached = 0;
  std::uint64_t hits = 0;
  double last_use = 0;
  bool pinned = false;
};

/// Describes the file in a folder. Returns nothing if the folder is empty.
std::optional<FileReport> report_on(ObjectStore& objects, const std::string& name);

struct VerifyResult {
  std::uint64_t checked = 0;
  /// Bytes in blocks that fail their checksums.
  std::uint64_t corrupt = 0;
  /// Bytes in packs that have no valid index.
  std::uint64_t broken = 0;
};

VerifyResult verify(ObjectStore& objects, const std::string& name);

}  // namespace hepdeck::bucket
