// Compaction, which keeps a file's packs few, and free of duplicates and damage.
#pragma once

#include <set>

#include "bucket/write/pack_writer.hpp"

namespace hepdeck::bucket {

struct CompactionPlan {
  /// The keys of the packs that hold nothing that the others lack.
  std::vector<std::string> redundant;
  /// The valid bytes of each group make one new pack.
  std::vector<Packs> merges;
};

/// `capacity` is the largest payload of a pack.
CompactionPlan plan_compaction(Packs packs, const std::set<std::string>& damaged, std::uint64_t capacity);

/// Carries out `plan`. A pack is removed only after its bytes are in another, so compaction may be interrupted, and
/// several processes may compact at once.
void compact(ObjectStore& objects, PackWriter& writer, const Identity& identity, const CompactionPlan& plan);

}  // namespace hepdeck::bucket
