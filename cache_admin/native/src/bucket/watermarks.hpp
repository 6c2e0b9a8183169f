// Measuring the whole cache, and keeping it under its limit.
#pragma once

#include "bucket/notes.hpp"

namespace hepdeck::bucket {

/// What a listing alone tells of a folder.
struct Tally {
  std::string folder;
  std::uint64_t bytes = 0;
  double last_use = 0;
  bool pinned = false;
};

/// All folders, the most recently used first.
std::vector<Tally> survey(Objects& objects);

/// If `extra` more bytes would pass the limit, evicts down to the low watermark. False if they do not fit even then.
bool make_room(Objects& objects, const Terms& terms, std::uint64_t extra);

}  // namespace hepdeck::bucket
