#include "bucket/holding.hpp"

#include <ranges>

#include "read/carving.hpp"

namespace hepdeck::bucket {

Pieces Holding::split(const Pieces& wanted, const auto& take) const {
  const auto bounds = [](const auto& range) { return std::pair(range.first, range.first + range.second.size()); };
  Pieces rest;
  for (const Piece& piece : wanted) {
    // A search through the whole map would step along it.
    auto first = ranges_.upper_bound(piece.start);
    if (first != ranges_.begin()) --first;
    const std::ranges::subrange near(first, ranges_.lower_bound(piece.stop()));
    for (const Piece& part : carve({piece}, near, bounds, take)) rest.push_back(part);
  }
  return rest;
}

void Holding::add(const Piece& piece) {
  for (const Piece& part : split({piece}, [](const Piece&, const auto&) {})) {
    ranges_.emplace(part.start, Bytes(part.data.begin(), part.data.end()));
    size_ += part.data.size();
  }
}

Pieces Holding::read(const Pieces& wanted) const {
  return split(wanted, [](const Piece& part, const auto& range) {
    std::ranges::copy(ByteView(range.second).subspan(part.start - range.first, part.data.size()), part.data.begin());
  });
}

}  // namespace hepdeck::bucket
