#include "bucket/links.hpp"

#include <algorithm>

#include "bucket/format/layout.hpp"
#include "bucket/inspection.hpp"

namespace hepdeck::bucket {

const Folder& BucketEntries::folder(const std::string& entry) {
  if (!folders_.contains(entry)) folders_.emplace(entry, Folder::load(*objects_, entry));
  return folders_.at(entry);
}

Holding BucketEntries::look(const std::string& entry) {
  const Folder& listed = folder(entry);
  return {.identity = listed.packs.empty() ? std::nullopt : std::optional(listed.packs.front()->identity),
          .names = listed.marks,
          .pinned = listed.pinned};
}

std::optional<std::string> BucketEntries::follow(const std::string& link) {
  std::string target;
  const Bytes content = objects_->get({metadata_slice(link_key(link))}).front().value_or(Bytes());
  std::ranges::transform(content, std::back_inserter(target), std::to_integer<char>);
  return parse_key(pin_key(target)) ? std::optional(target) : std::nullopt;
}

void BucketEntries::empty(const std::string& entry) {
  try {
    stored_limits(*objects_);
    empty_folder(*objects_, entry, Pin::kKeep);
    folders_.erase(entry);
  } catch (const StoreDown&) {
    throw;
  } catch (const StoreError&) {  // NOLINT(bugprone-empty-catch): a store that refuses this may still be readable
  }
}

void add_marks(ObjectStore& objects, const std::string& folder, const std::vector<std::string>& marks) {
  const ByteView target = bytes_of(folder);
  for (const std::string& mark : marks) {
    // The mark comes first, so that no link outlives its folder.
    objects.put(folder_prefix(folder) + mark, {});
    if (is_link_name(mark)) objects.put(link_key(mark), Bytes(target.begin(), target.end()));
  }
}

}  // namespace hepdeck::bucket
