#include "journal/segments/index.hpp"

#include <algorithm>

namespace hepdeck {

void Index::add(Record& record) {
  std::uint64_t offset = 0;
  for (const Extent& extent : record.table.extents) {
    const std::uint64_t end = offset + extent.size();
    while (offset < end) {
      const bool bad = record.bad_blocks[offset / kBlockSize];
      std::uint64_t next = offset;
      while (next < end && record.bad_blocks[next / kBlockSize] == bad) {
        next = std::min(end, ((next / kBlockSize) + 1) * kBlockSize);
      }
      const Extent part{.start = extent.stop - (end - offset), .stop = extent.stop - (end - next)};
      if (!bad) insert({.extent = part, .record = &record, .offset = offset});
      offset = next;
    }
  }
}

void Index::insert(const Mapping& mapping) {
  for (const Mapping& gap : locate(mapping.extent)) {
    if (gap.record != nullptr) continue;
    const std::uint64_t offset = mapping.offset + (gap.extent.start - mapping.extent.start);
    mappings_.emplace(gap.extent.stop, Mapping{.extent = gap.extent, .record = mapping.record, .offset = offset});
    bytes_ += gap.extent.size();
  }
}

std::vector<Mapping> Index::locate(Extent extent) const {
  std::vector<Mapping> found;
  std::uint64_t at = extent.start;
  for (auto next = mappings_.upper_bound(at); at < extent.stop && next != mappings_.end(); ++next) {
    const Mapping& held = next->second;
    if (held.extent.start >= extent.stop) break;
    if (held.extent.start > at) found.push_back({.extent = {.start = at, .stop = held.extent.start}});
    const Extent part{.start = std::max(at, held.extent.start), .stop = std::min(extent.stop, held.extent.stop)};
    found.push_back({.extent = part, .record = held.record, .offset = held.offset + (part.start - held.extent.start)});
    at = part.stop;
  }
  if (at < extent.stop) found.push_back({.extent = {.start = at, .stop = extent.stop}});
  return found;
}

std::uint64_t Index::extent_count() const {
  std::uint64_t count = 0;
  std::uint64_t previous = 0;
  for (const auto& [stop, mapping] : mappings_) {
    if (count == 0 || mapping.extent.start != previous) ++count;
    previous = stop;
  }
  return count;
}

}  // namespace hepdeck
