// Keeping a file's packs few, distinct and sound.
#pragma once

#include <set>

#include "bucket/intake.hpp"

namespace hepdeck::bucket {

struct Tidying {
  /// They hold nothing that the others lack.
  std::vector<std::string> needless;
  /// The sound bytes of each group make one new pack.
  std::vector<Packs> merges;
};

/// `capacity` is the largest payload.
Tidying plan_tidying(Packs packs, const std::set<std::string>& damaged, std::uint64_t capacity);

/// It removes a pack only after its bytes are in another, so it may be cut short, and several may tidy at once.
void tidy(Objects& objects, Intake& intake, const Identity& identity, const Tidying& plan);

}  // namespace hepdeck::bucket
