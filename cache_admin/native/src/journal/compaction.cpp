#include "journal/compaction.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "journal/layout.hpp"
#include "journal/segment_writer.hpp"

namespace hepdeck {
namespace {

// Each costs every reader a descriptor and a few system calls.
constexpr std::size_t kMaxSegments = 16;

Index index_of(const NamedSegments& segments) {
  Index index;
  for (const auto& [name, segment] : segments) {
    for (Record& record : segment->records()) index.add(record);
  }
  return index;
}

std::uint64_t on_disk(std::uint64_t size) { return (size + kDiskBlock - 1) / kDiskBlock * kDiskBlock; }

// Errs on the high side, so that a segment that was just merged never looks wasteful.
std::uint64_t merged_size(const Index& index, const Identity& identity) {
  return on_disk(index.bytes() + (index.bytes() / 256) + (index.runs() * 6) + identity.address.size() + 128);
}

// A merge rewrites everything, so it waits until it saves a hundredth. That keeps its cost in proportion.
bool wasteful(const NamedSegments& segments, const Identity& identity) {
  std::uint64_t used = 0;
  for (const auto& [name, segment] : segments) used += on_disk(segment->size());
  const std::uint64_t needed = merged_size(index_of(segments), identity);
  return used > needed + (needed / 100);
}

NamedSegments choose(View& view) {
  view.refresh();
  NamedSegments segments = view.sealed_segments();
  if (wasteful(segments, view.identity())) return segments;

  std::ranges::sort(segments, {}, [](const auto& item) { return item.second->size(); });
  const std::size_t smallest = segments.size() > kMaxSegments ? segments.size() - (kMaxSegments / 2) : 0;
  NamedSegments chosen;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    Segment& segment = *segments[i].second;
    if (i < smallest || segment.torn() || segment.has_bad_blocks()) chosen.push_back(segments[i]);
  }
  return chosen;
}

enum class Copy : std::uint8_t { kDone, kFoundDamage, kNoRoom };

Copy copy(const Index& index, const Identity& identity, SegmentWriter& writer, Quota& quota) {
  PayloadReader reader;
  // A step at a time: another process's scan would forget room that was reserved for the whole copy.
  Batch batch(quota.step());
  const auto append = [&, entry = entry_name(identity.address)] {
    return quota.reserve(batch.room(), entry) && writer.append(batch);
  };
  Bytes bytes;
  bool damaged = false;
  for (const Stretch& stretch : index.locate({.start = 0, .stop = identity.size})) {
    if (stretch.record == nullptr) continue;
    // Block by block and to the end, so that one pass finds all the damage.
    for (std::uint64_t done = 0; done < stretch.extent.size(); done += bytes.size()) {
      const std::uint64_t offset = stretch.offset + done;
      bytes.resize(std::min(stretch.extent.size() - done, kBlockSize - (offset % kBlockSize)));
      damaged = !reader.read(*stretch.record, offset, bytes) || damaged;
      for (std::uint64_t taken = 0; !damaged && taken < bytes.size();) {
        taken += batch.take(stretch.extent.start + done + taken, ByteView(bytes).subspan(taken));
        if (!batch.full()) continue;
        if (!append()) return Copy::kNoRoom;
        batch.clear();
      }
    }
  }
  if (damaged) return Copy::kFoundDamage;
  return batch.payload().empty() || append() ? Copy::kDone : Copy::kNoRoom;
}

// The old segments go only when the new one is complete, so a reader always finds the bytes in one or the other.
bool merge(const NamedSegments& segments, const View& view, Quota& quota) {
  const std::string entry = entry_name(view.identity().address);
  for (Copy result = Copy::kFoundDamage; result != Copy::kDone;) {
    const Index index = index_of(segments);
    if (index.bytes() == 0) break;
    if (!quota.allows_copy(merged_size(index, view.identity()))) return false;
    if (!quota.reserve(kDiskBlock + view.identity().address.size(), entry)) return false;
    SegmentWriter writer(view, quota.access());
    result = copy(index, view.identity(), writer, quota);
    if (result != Copy::kDone) writer.discard();
    if (result == Copy::kNoRoom) return false;
  }
  bool removed = true;
  for (const auto& [name, segment] : segments) removed &= ::unlink(child_path(view.path(), name).c_str()) == 0;
  return removed;
}

}  // namespace

void compact(View& view, Quota& quota) {
  // Whoever holds the lock looks again after letting go, and so covers for those who found it taken.
  for (int round = 0; round < 8 && !choose(view).empty(); ++round) {
    const Descriptor entry(view.path(), O_RDONLY | O_DIRECTORY);
    if (!entry || entry.try_lock(LOCK_EX) == Lock::kBusy) return;
    const bool merged = merge(choose(view), view, quota);
    entry.unlock();
    if (!merged) return;
  }
}

}  // namespace hepdeck
