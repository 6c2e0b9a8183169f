#include "bucket/eviction.hpp"

#include <algorithm>
#include <ranges>

#include "bucket/folder.hpp"
#include "bucket/format/layout.hpp"

namespace hepdeck::bucket {

std::vector<FolderUsage> measure_folders(ObjectStore& objects) {
  std::vector<FolderUsage> folders;
  objects.list(kFoldersPrefix, [&](const ObjectInfo& object) {
    const auto parts = parse_key(object.key);
    if (!parts) return;
    if (folders.empty() || folders.back().folder != parts->folder) folders.push_back({.folder = parts->folder});
    FolderUsage& usage = folders.back();
    usage.bytes += object.size;
    if (parts->kind == KeyParts::Kind::kPin) {
      usage.pinned = true;
    } else {
      usage.last_use = std::max(usage.last_use, object.modified);
    }
  });
  std::ranges::stable_sort(folders, std::greater(), &FolderUsage::last_use);
  return folders;
}

bool make_room(ObjectStore& objects, const Limits& limits, std::uint64_t extra) {
  const std::vector<FolderUsage> folders = measure_folders(objects);
  std::uint64_t used = extra;
  for (const FolderUsage& usage : folders) used += usage.bytes;
  if (used <= limits.limit) return true;
  // Processes that evict at the same time go in the same order, and so do not add to each other's evictions.
  for (const FolderUsage& usage : std::views::reverse(folders)) {
    if (used <= limits.eviction_target()) break;
    if (usage.pinned) continue;
    empty_folder(objects, usage.folder, Pin::kKeep);
    used -= usage.bytes;
  }
  return used <= limits.limit;
}

}  // namespace hepdeck::bucket
