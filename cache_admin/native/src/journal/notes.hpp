// Counting an entry's hits in the name of an empty file.
//
// That takes no disk block and no lock: of several processes that rename one name, only one succeeds.
#pragma once

#include "journal/access.hpp"

namespace hepdeck {

/// Adds one. It does nothing to an entry that is gone or cannot be written.
void note_hit(const std::string& entry_path, const Access& access);
/// The sum of the notes among an entry's `names`.
std::uint64_t count_hits(const std::vector<std::string>& names);

}  // namespace hepdeck
