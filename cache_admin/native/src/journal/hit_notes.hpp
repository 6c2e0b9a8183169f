// Counting an entry's hits in notes, which are empty files whose names hold a count.
//
// A note takes no disk block and no lock: of several processes that rename one name, only one succeeds.
#pragma once

#include "journal/access.hpp"

namespace hepdeck {

/// Adds one hit. Does nothing to an entry that is gone or cannot be written.
void record_hit(const std::string& entry_path, const Access& access);
/// Returns the sum of the notes among an entry's `names`.
std::uint64_t count_hits(const std::vector<std::string>& names);

}  // namespace hepdeck
