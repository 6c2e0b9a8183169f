// Copying verified bytes out of packs, with few requests.
#pragma once

#include <set>

#include "bucket/objects.hpp"
#include "bucket/pack.hpp"

namespace hepdeck::bucket {

struct Reading {
  /// What no pack could give: ascending and disjoint.
  Pieces rest;
  /// The keys of packs in which a block failed its checksum.
  std::set<std::string> damaged;
  /// Whether a pack was no longer there.
  bool outdated = false;
  /// With the gaps that were not worth a further request.
  std::uint64_t bytes_moved = 0;
};

bool holds_any(const Packs& packs, const Pieces& wanted);

/// Fills `wanted`, which is ascending and disjoint, from the first of `packs` that has a sound copy of each byte.
Reading read_packs(Objects& objects, Packs packs, const Pieces& wanted);

/// All that one pack holds, in `memory`.
Pieces pieces_of(const Pack& pack, Bytes& memory);

}  // namespace hepdeck::bucket
