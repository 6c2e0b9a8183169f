#include "journal/inspection.hpp"

#include <algorithm>

#include "content/sharing.hpp"
#include "journal/eviction.hpp"
#include "journal/hit_notes.hpp"
#include "journal/layout.hpp"
#include "journal/pins.hpp"
#include "journal/segments/entry_view.hpp"

namespace hepdeck {
namespace {

std::uint64_t corrupt_bytes(Record& record, PayloadReader& reader) {
  Bytes block(kBlockSize);
  std::uint64_t corrupt = 0;
  for (std::uint64_t at = 0; at < record.payload_size; at += kBlockSize) {
    const auto part = std::span(block).first(std::min(kBlockSize, record.payload_size - at));
    if (!reader.read(record, at, part)) corrupt += part.size();
  }
  return corrupt;
}

}  // namespace

std::vector<std::string> entries_by_use(const std::string& directory) {
  const Descriptor parent(child_path(directory, "."), O_RDONLY | O_DIRECTORY);
  std::vector<std::pair<std::int64_t, std::string>> found;
  for (std::string& name : names_in(directory)) {
    struct stat status{};
    if (is_entry_name(name) && ::fstatat(parent.number(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISDIR(status.st_mode)) {
      found.emplace_back(last_use_of(status), std::move(name));
    }
  }
  std::ranges::sort(found, std::greater{});
  std::vector<std::string> names;
  names.reserve(found.size());
  for (auto& [last_use, name] : found) names.push_back(std::move(name));
  return names;
}

std::optional<EntryReport> report_on(const std::string& entry_path) {
  const auto status = status_of(entry_path);
  if (!status || !S_ISDIR(status->st_mode)) return std::nullopt;
  const EntryView view = EntryView::newest(entry_path);
  const auto& names = view.names();
  EntryReport report{.address = view.identity().address,
                     .size = {},
                     .bytes_cached = view.index().bytes(),
                     .hits = count_hits(names),
                     .last_use = last_use_of(*status),
                     .pinned = std::ranges::find(names, kPinName) != names.end()};
  if (!report.address.empty()) {
    report.size = view.identity().size;
  } else if (report.pinned) {
    report.address = pinned_address(entry_path);
  } else if (std::ranges::none_of(names, is_segment_name) && std::ranges::none_of(names, is_note_name) &&
             std::ranges::none_of(names, is_mark_name)) {
    return std::nullopt;
  }
  return report;
}

std::vector<Extent> cached_extents(const std::string& entry_path) {
  const EntryView view = EntryView::newest(entry_path);
  std::vector<Extent> extents;
  for (const Mapping& mapping : view.index().locate({.start = 0, .stop = view.identity().size})) {
    if (mapping.record == nullptr) continue;
    if (extents.empty() || extents.back().stop != mapping.extent.start) extents.push_back(mapping.extent);
    extents.back().stop = mapping.extent.stop;
  }
  return extents;
}

Damage find_damage(const std::string& entry_path) {
  EntryView view = EntryView::newest(entry_path);
  Damage damage{.checked = view.index().bytes(), .unreadable_segments = view.unreadable()};
  PayloadReader reader;
  for (const auto& [name, segment] : view.segments()) {
    damage.torn += segment->torn_bytes();
    for (Record& record : segment->records()) damage.corrupt += corrupt_bytes(record, reader);
  }
  // Segments may overlap, so a byte may have been counted as corrupt twice.
  damage.corrupt = std::min(damage.corrupt, damage.checked);
  damage.checked += damage.torn;
  return damage;
}

}  // namespace hepdeck
