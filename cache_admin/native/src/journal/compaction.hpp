// Merging an entry's sealed segments, to drop duplicates, damage and part-filled disk blocks.
#pragma once

#include "journal/quota.hpp"
#include "journal/segments/entry_view.hpp"

namespace hepdeck {

/// Merges the segments that are worth merging, unless another process is already doing so.
void compact(EntryView& view, Quota& quota);

}  // namespace hepdeck
