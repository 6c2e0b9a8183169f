#include "bucket/write/compaction.hpp"

#include <ranges>

#include "bucket/pack_reader.hpp"
#include "read/split_ranges.hpp"

namespace hepdeck::bucket {
namespace {

constexpr std::size_t kMostSmallPacks = 4;

bool is_covered(const Pack& pack, const Packs& others) {
  const Extent span{.start = pack.ranges.front().extent.start, .stop = pack.ranges.back().extent.stop};
  Packs near = others;
  std::erase_if(near, [&](const SharedPack& other) {
    return other->ranges.back().extent.stop <= span.start || other->ranges.front().extent.start >= span.stop;
  });
  const std::vector<Extent> held = union_of(near);
  return std::ranges::all_of(pack.ranges, [&](const PackRange& range) {
    const auto around = std::ranges::lower_bound(held, range.extent.stop, {}, &Extent::stop);
    return around != held.end() && around->start <= range.extent.start;
  });
}

}  // namespace

CompactionPlan plan_compaction(Packs packs, const std::set<std::string>& damaged, std::uint64_t capacity) {
  // Every process uses this order, so that two copies of the same bytes are not each removed in favour of the other.
  std::ranges::sort(packs, std::greater(),
                    [](const SharedPack& pack) { return std::tie(pack->payload_size, pack->key); });
  std::ranges::stable_partition(packs, [&](const SharedPack& pack) { return !damaged.contains(pack->key); });
  CompactionPlan plan;
  Packs kept;
  for (const SharedPack& pack : packs) {
    if (is_covered(*pack, kept)) {
      plan.redundant.push_back(pack->key);
    } else if (damaged.contains(pack->key)) {
      plan.merges.push_back({pack});
    } else {
      kept.push_back(pack);
    }
  }
  Packs small;
  std::uint64_t size = 0;
  for (const SharedPack& pack : std::views::reverse(kept)) {
    size += pack->payload_size;
    if (pack->payload_size > capacity / 8 || size > capacity) break;
    small.push_back(pack);
  }
  if (small.size() > kMostSmallPacks) plan.merges.push_back(small);
  return plan;
}

void compact(ObjectStore& objects, PackWriter& writer, const Identity& identity, const CompactionPlan& plan) {
  objects.remove(plan.redundant);
  for (const Packs& group : plan.merges) {
    WriteBuffer merged;
    std::vector<std::string> keys;
    for (const SharedPack& pack : group) {
      Bytes memory;
      const Pieces all = pieces_of(*pack, memory);
      const ReadResult result = read_packs(objects, {pack}, all);
      // Another process is compacting this folder.
      if (result.outdated) return;
      for (const Piece& valid : without(all, result.rest)) merged.add(valid);
      keys.push_back(pack->key);
    }
    writer.store(identity, merged);
    objects.remove(keys);
  }
}

}  // namespace hepdeck::bucket
