#include "bucket/inspection.hpp"

#include "bucket/layout.hpp"
#include "bucket/pack_reading.hpp"
#include "bucket/watermarks.hpp"

namespace hepdeck::bucket {

std::optional<Terms> stored_terms(Objects& objects) {
  return decode_terms(objects.get({whole_note(kControlKey)}).front());
}

void prepare(Objects& objects, const Terms& wanted) {
  // Every reader lists, and keys may allow a read without that.
  objects.list(kControlKey, [](const Listed&) {});
  const auto stored = stored_terms(objects);
  if (stored && (wanted.limit == 0 || *stored == wanted)) return;
  try {
    objects.put(kControlKey, encode_terms(wanted));
  } catch (const StoreError&) {
    return;
  }
  if (wanted.limit != 0) make_room(objects, wanted, 0);
}

std::optional<FileReport> report_on(Objects& objects, const std::string& name) {
  const Folder folder = Folder::look(objects, name);
  if (folder.last_use == 0 && !folder.pinned) return std::nullopt;
  std::vector<Slice> wanted{whole_note(hits_key(name))};
  if (folder.pinned) wanted.push_back(whole_note(pin_key(name)));
  const auto notes = objects.get(wanted);
  FileReport report{.address = {},
                    .size = std::nullopt,
                    .bytes_cached = size_of(union_of(folder.current())),
                    .hits = decode_hits(notes.front()),
                    .last_use = folder.last_use,
                    .pinned = folder.pinned};
  if (!folder.packs.empty()) {
    report.address = folder.packs.front()->identity.address;
    report.size = folder.packs.front()->identity.size;
  } else if (folder.pinned) {
    for (const std::byte c : notes.back().value_or(Bytes())) report.address += static_cast<char>(c);
    if (folder_of(report.address) != name) report.address.clear();
  }
  return report;
}

Findings verify(Objects& objects, const std::string& name) {
  const Folder folder = Folder::look(objects, name);
  Findings findings;
  for (const Listed& pack : folder.broken) findings.broken += pack.size;
  findings.checked = findings.broken;
  Bytes memory;
  for (const SharedPack& pack : folder.packs) {
    const Reading reading = read_packs(objects, {pack}, pieces_of(*pack, memory));
    if (reading.outdated) continue;
    findings.checked += pack->payload_size;
    findings.corrupt += total_size(reading.rest);
  }
  return findings;
}

}  // namespace hepdeck::bucket
