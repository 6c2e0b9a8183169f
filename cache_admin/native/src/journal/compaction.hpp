// Merging an entry's sealed segments, to drop duplicates, damage and part-filled disk blocks.
#pragma once

#include "journal/quota.hpp"
#include "journal/view.hpp"

namespace hepdeck {

/// The room that a new entry or segment may take beyond its bytes: one disk block each.
constexpr std::uint64_t kDiskBlock = 4096;

/// Merges what is worth merging, unless another process is at it.
void compact(View& view, Quota& quota);

}  // namespace hepdeck
