#include "journal/compaction.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "journal/layout.hpp"
#include "journal/segments/segment_writer.hpp"

namespace hepdeck {
namespace {

// Each segment costs every reader a descriptor and a few system calls.
constexpr std::size_t kMaxSegments = 16;

Index index_of(const NamedSegments& segments) {
  Index index;
  for (const auto& [name, segment] : segments) {
    for (Record& record : segment->records()) index.add(record);
  }
  return index;
}

std::uint64_t on_disk(std::uint64_t size) { return (size + kDiskBlock - 1) / kDiskBlock * kDiskBlock; }

// The estimate errs on the high side, so that a segment that was just merged never looks wasteful.
std::uint64_t merged_size(const Index& index, const Identity& identity) {
  return on_disk(index.bytes() + (index.bytes() / 256) + (index.extent_count() * 6) + identity.address.size() + 128);
}

// A merge rewrites everything, so it must save a hundredth of the space. That keeps its cost in proportion.
bool wasteful(const NamedSegments& segments, const Identity& identity) {
  std::uint64_t used = 0;
  for (const auto& [name, segment] : segments) used += on_disk(segment->size());
  const std::uint64_t needed = merged_size(index_of(segments), identity);
  return used > needed + (needed / 100);
}

NamedSegments choose(EntryView& view) {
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

enum class CopyResult : std::uint8_t { kDone, kFoundDamage, kNoRoom };

CopyResult copy(const Index& index, const Identity& identity, SegmentWriter& writer, Quota& quota) {
  PayloadReader reader;
  // Reserve a step at a time: another process's scan would forget room that was reserved for the whole copy.
  RecordBuilder builder(quota.step());
  const auto append = [&, entry = entry_name(identity.address)] {
    return quota.reserve(builder.room(), entry) && writer.append(builder);
  };
  Bytes bytes;
  bool damaged = false;
  for (const Mapping& mapping : index.locate({.start = 0, .stop = identity.size})) {
    if (mapping.record == nullptr) continue;
    // Read block by block and to the end, so that one pass finds all the damage.
    for (std::uint64_t done = 0; done < mapping.extent.size(); done += bytes.size()) {
      const std::uint64_t offset = mapping.offset + done;
      bytes.resize(std::min(mapping.extent.size() - done, kBlockSize - (offset % kBlockSize)));
      damaged = !reader.read(*mapping.record, offset, bytes) || damaged;
      for (std::uint64_t taken = 0; !damaged && taken < bytes.size();) {
        taken += builder.take(mapping.extent.start + done + taken, ByteView(bytes).subspan(taken));
        if (!builder.full()) continue;
        if (!append()) return CopyResult::kNoRoom;
        builder.clear();
      }
    }
  }
  if (damaged) return CopyResult::kFoundDamage;
  return builder.payload().empty() || append() ? CopyResult::kDone : CopyResult::kNoRoom;
}

// The old segments go only when the new one is complete, so a reader always finds the bytes in one or the other.
bool merge(const NamedSegments& segments, const EntryView& view, Quota& quota) {
  const std::string entry = entry_name(view.identity().address);
  for (CopyResult result = CopyResult::kFoundDamage; result != CopyResult::kDone;) {
    const Index index = index_of(segments);
    if (index.bytes() == 0) break;
    if (!quota.allows_copy(merged_size(index, view.identity()))) return false;
    if (!quota.reserve(kDiskBlock + view.identity().address.size(), entry)) return false;
    SegmentWriter writer(view, quota.access());
    result = copy(index, view.identity(), writer, quota);
    if (result != CopyResult::kDone) writer.discard();
    if (result == CopyResult::kNoRoom) return false;
  }
  bool removed = true;
  for (const auto& [name, segment] : segments) removed &= ::unlink(child_path(view.path(), name).c_str()) == 0;
  return removed;
}

}  // namespace

void compact(EntryView& view, Quota& quota) {
  // The holder of the lock checks again after releasing it, and so does the work of those who found it taken.
  for (int round = 0; round < 8 && !choose(view).empty(); ++round) {
    const Descriptor entry(view.path(), O_RDONLY | O_DIRECTORY);
    if (!entry || entry.try_lock(LOCK_EX) == Lock::kBusy) return;
    const bool merged = merge(choose(view), view, quota);
    entry.unlock();
    if (!merged) return;
  }
}

}  // namespace hepdeck
