// Measuring the whole cache, and keeping it under its limit.
#pragma once

#include "bucket/format/metadata.hpp"

namespace hepdeck::bucket {

/// A folder's size and last use, as far as a listing alone shows them.
struct FolderUsage {
  std::string folder;
  std::uint64_t bytes = 0;
  double last_use = 0;
  bool pinned = false;
};

/// Returns all folders, the most recently used first.
std::vector<FolderUsage> measure_folders(ObjectStore& objects);

/// Evicts down to the low watermark if `extra` more bytes would pass the limit. Returns whether they then fit.
bool make_room(ObjectStore& objects, const Limits& limits, std::uint64_t extra);

}  // namespace hepdeck::bucket
