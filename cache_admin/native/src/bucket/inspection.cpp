#include "bucket/inspection.hpp"

#include "bucket/eviction.hpp"
#include "bucket/format/layout.hpp"
#include "bucket/pack_reader.hpp"

namespace hepdeck::bucket {

std::optional<Limits> stored_limits(ObjectStore& objects) {
  return decode_limits(objects.get({metadata_slice(kControlKey)}).front());
}

void prepare(ObjectStore& objects, const Limits& wanted) {
  // Check that listing works: every reader needs it, and keys may allow reading without it.
  objects.list(kControlKey, [](const ObjectInfo&) {});
  const auto stored = stored_limits(objects);
  if (stored && (wanted.limit == 0 || *stored == wanted)) return;
  try {
    objects.put(kControlKey, encode_limits(wanted));
  } catch (const StoreError&) {
    return;
  }
  if (wanted.limit != 0) make_room(objects, wanted, 0);
}

std::optional<FileReport> report_on(ObjectStore& objects, const std::string& name) {
  const Folder folder = Folder::load(objects, name);
  if (folder.last_use == 0 && !folder.pinned) return std::nullopt;
  std::vector<Slice> wanted{metadata_slice(hits_key(name))};
  if (folder.pinned) wanted.push_back(metadata_slice(pin_key(name)));
  const auto metadata = objects.get(wanted);
  FileReport report{.address = {},
                    .size = std::nullopt,
                    .bytes_cached = size_of(union_of(folder.current())),
                    .hits = decode_hits(metadata.front()),
                    .last_use = folder.last_use,
                    .pinned = folder.pinned};
  if (!folder.packs.empty()) {
    report.address = folder.packs.front()->identity.address;
    report.size = folder.packs.front()->identity.size;
  } else if (folder.pinned) {
    for (const std::byte c : metadata.back().value_or(Bytes())) report.address += static_cast<char>(c);
    if (folder_of(report.address) != name) report.address.clear();
  }
  return report;
}

VerifyResult verify(ObjectStore& objects, const std::string& name) {
  const Folder folder = Folder::load(objects, name);
  VerifyResult verified;
  for (const ObjectInfo& pack : folder.broken) verified.broken += pack.size;
  verified.checked = verified.broken;
  Bytes memory;
  for (const SharedPack& pack : folder.packs) {
    const ReadResult result = read_packs(objects, {pack}, pieces_of(*pack, memory));
    if (result.outdated) continue;
    verified.checked += pack->payload_size;
    verified.corrupt += total_size(result.rest);
  }
  return verified;
}

}  // namespace hepdeck::bucket
