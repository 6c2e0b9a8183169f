#include "bucket/watermarks.hpp"

#include <algorithm>
#include <ranges>

#include "bucket/folder.hpp"
#include "bucket/layout.hpp"

namespace hepdeck::bucket {

std::vector<Tally> survey(Objects& objects) {
  std::vector<Tally> tallies;
  objects.list(kFoldersPrefix, [&](const Listed& object) {
    const auto parts = parse_key(object.key);
    if (!parts) return;
    if (tallies.empty() || tallies.back().folder != parts->folder) tallies.push_back({.folder = parts->folder});
    Tally& tally = tallies.back();
    tally.bytes += object.size;
    if (parts->kind == KeyParts::Kind::kPin) {
      tally.pinned = true;
    } else {
      tally.last_use = std::max(tally.last_use, object.modified);
    }
  });
  std::ranges::stable_sort(tallies, std::greater(), &Tally::last_use);
  return tallies;
}

bool make_room(Objects& objects, const Terms& terms, std::uint64_t extra) {
  const std::vector<Tally> tallies = survey(objects);
  std::uint64_t used = extra;
  for (const Tally& tally : tallies) used += tally.bytes;
  if (used <= terms.limit) return true;
  // All who evict at once go in the same order, and so do not add to each other's evictions.
  for (const Tally& tally : std::views::reverse(tallies)) {
    if (used <= terms.floor()) break;
    if (tally.pinned) continue;
    empty_folder(objects, tally.folder, Pin::kKeep);
    used -= tally.bytes;
  }
  return used <= terms.limit;
}

}  // namespace hepdeck::bucket
