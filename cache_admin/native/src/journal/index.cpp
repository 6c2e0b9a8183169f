#include "journal/index.hpp"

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

void Index::insert(const Stretch& stretch) {
  for (const Stretch& gap : locate(stretch.extent)) {
    if (gap.record != nullptr) continue;
    const std::uint64_t offset = stretch.offset + (gap.extent.start - stretch.extent.start);
    stretches_.emplace(gap.extent.stop, Stretch{.extent = gap.extent, .record = stretch.record, .offset = offset});
    bytes_ += gap.extent.size();
  }
}

std::vector<Stretch> Index::locate(Extent extent) const {
  std::vector<Stretch> found;
  std::uint64_t at = extent.start;
  for (auto next = stretches_.upper_bound(at); at < extent.stop && next != stretches_.end(); ++next) {
    const Stretch& held = next->second;
    if (held.extent.start >= extent.stop) break;
    if (held.extent.start > at) found.push_back({.extent = {.start = at, .stop = held.extent.start}});
    const Extent part{.start = std::max(at, held.extent.start), .stop = std::min(extent.stop, held.extent.stop)};
    found.push_back({.extent = part, .record = held.record, .offset = held.offset + (part.start - held.extent.start)});
    at = part.stop;
  }
  if (at < extent.stop) found.push_back({.extent = {.start = at, .stop = extent.stop}});
  return found;
}

std::uint64_t Index::runs() const {
  std::uint64_t count = 0;
  std::uint64_t previous = 0;
  for (const auto& [stop, stretch] : stretches_) {
    if (count == 0 || stretch.extent.start != previous) ++count;
    previous = stop;
  }
  return count;
}

}  // namespace hepdeck
