// Merging an entry's sealed segments, to drop duplicates, damage and part-filled disk blocks.
#pragma once

#include "journal/quota.hpp"
#include "journal/view.hpp"

namespace hepdeck {

/// Merges what is worth merging, unless another process is at it.
void compact(View& view, Quota& quota);

}  // namespace hepdeck
