// Copying verified bytes out of packs, with few requests.
#pragma once

#include <set>

#include "bucket/format/pack.hpp"
#include "bucket/object_store.hpp"

namespace hepdeck::bucket {

struct ReadResult {
  /// The pieces that no pack could fill: ascending and disjoint.
  Pieces rest;
  /// The keys of packs in which a block failed its checksum.
  std::set<std::string> damaged;
  /// Whether a pack was no longer there.
  bool outdated = false;
  /// The bytes transferred, including the gaps that were not worth a further request.
  std::uint64_t bytes_moved = 0;
};

bool holds_any(const Packs& packs, const Pieces& wanted);

/// Fills `wanted`, which is ascending and disjoint, from the first of `packs` that has a valid copy of each byte.
ReadResult read_packs(ObjectStore& objects, Packs packs, const Pieces& wanted);

/// Returns pieces for all the ranges of `pack`, backed by `memory`.
Pieces pieces_of(const Pack& pack, Bytes& memory);

}  // namespace hepdeck::bucket
