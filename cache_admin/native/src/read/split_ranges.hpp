// Splitting pieces into the parts that lie inside and outside a set of ranges. No I/O.
#pragma once

#include <algorithm>

#include "read/piece.hpp"

namespace hepdeck {

/// Calls `take(part, range)` for each part of `wanted` that lies in one of the ranges `held`, and returns the rest.
/// `held` is ascending and disjoint, and `bounds` gives the start and stop of one of them.
Pieces split_ranges(const Pieces& wanted, const auto& held, const auto& bounds, const auto& take) {
  Pieces rest;
  for (const Piece& piece : wanted) {
    std::uint64_t at = piece.start;
    auto range = std::ranges::partition_point(held, [&](const auto& each) { return bounds(each).second <= at; });
    for (; range != held.end() && bounds(*range).first < piece.stop(); ++range) {
      const auto [start, stop] = bounds(*range);
      if (start > at) rest.push_back(piece.part(at, start));
      const Piece part = piece.part(std::max(at, start), std::min(stop, piece.stop()));
      take(part, *range);
      at = part.stop();
    }
    if (at < piece.stop()) rest.push_back(piece.part(at, piece.stop()));
  }
  return rest;
}

/// Returns the parts of `all` that lie in none of `some`, which is ascending and disjoint.
inline Pieces without(const Pieces& all, const Pieces& some) {
  const auto bounds = [](const Piece& piece) { return std::pair(piece.start, piece.stop()); };
  return split_ranges(all, some, bounds, [](const Piece&, const Piece&) {});
}

}  // namespace hepdeck
