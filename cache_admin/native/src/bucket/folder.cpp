#include "bucket/folder.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "bucket/format/layout.hpp"
#include "content/sharing.hpp"

namespace hepdeck::bucket {
namespace {

// Pack indexes by key. A pack without a valid index maps to null, and a pack that was removed is absent.
using Indexes = std::map<std::string, SharedPack>;

std::string name_in(const std::string& key) { return key.substr(key.rfind('/') + 1); }

void read_indexes(ObjectStore& objects, const std::string& name, const std::vector<ObjectInfo>& packs,
                  Indexes& indexes) {
  std::vector<Slice> slices;
  for (const ObjectInfo& pack : packs) {
    if (indexes.contains(pack.key)) continue;
    const std::uint64_t size = parse_key(pack.key).value_or(KeyParts{}).index_size;
    if (size == 0 || size > std::min(pack.size, kMaxIndex)) {
      indexes[pack.key] = nullptr;
    } else {
      slices.push_back({.key = pack.key, .start = pack.size - size, .size = size});
    }
  }
  auto slice = slices.begin();
  for (const auto& index : objects.get(slices)) {
    if (index) {
      const SharedPack pack = decode_index(slice->key, *index, slice->start);
      indexes[slice->key] = pack && folder_of(pack->identity.address) == name ? pack : nullptr;
    }
    ++slice;
  }
}

}  // namespace

Folder Folder::load(ObjectStore& objects, const std::string& name, const Packs& known) {
  Indexes indexes;
  for (const SharedPack& pack : known) indexes[pack->key] = pack;
  for (int attempt = 1;; ++attempt) {
    Folder folder;
    std::vector<ObjectInfo> listed;
    objects.list(folder_prefix(name), [&](ObjectInfo object) {
      const auto parts = parse_key(object.key);
      if (!parts) return;
      if (parts->kind == KeyParts::Kind::kPin) {
        folder.pinned = true;
        return;
      }
      folder.last_use = std::max(folder.last_use, object.modified);
      if (parts->kind == KeyParts::Kind::kMark) folder.marks.push_back(name_in(object.key));
      if (parts->kind == KeyParts::Kind::kPack) listed.push_back(std::move(object));
    });
    read_indexes(objects, name, listed, indexes);
    std::ranges::stable_sort(listed, std::greater(), &ObjectInfo::modified);
    for (const ObjectInfo& object : listed) {
      const auto found = indexes.find(object.key);
      if (found == indexes.end()) continue;
      found->second ? folder.packs.push_back(found->second) : folder.broken.push_back(object);
    }
    // A pack that was removed after the listing may have been merged into a newer one, so list again.
    if (folder.packs.size() + folder.broken.size() == listed.size() || attempt == 3) return folder;
  }
}

Packs Folder::matching(const Identity& identity) const {
  Packs found;
  std::ranges::copy_if(packs, std::back_inserter(found),
                       [&](const SharedPack& pack) { return pack->identity.same_content(identity); });
  return found;
}

void empty_folder(ObjectStore& objects, const std::string& name, Pin pin) {
  std::vector<std::string> keys;
  objects.list(folder_prefix(name), [&](ObjectInfo object) {
    const auto parts = parse_key(object.key);
    if (parts && is_link_name(name_in(object.key))) keys.push_back(link_key(name_in(object.key)));
    if (parts && (parts->kind != KeyParts::Kind::kPin || pin == Pin::kRemove)) keys.push_back(std::move(object.key));
  });
  objects.remove(keys);
}

}  // namespace hepdeck::bucket
