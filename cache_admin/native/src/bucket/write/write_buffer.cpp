#include "bucket/write/write_buffer.hpp"

#include <ranges>

#include "read/split_ranges.hpp"

namespace hepdeck::bucket {

Pieces WriteBuffer::split(const Pieces& wanted, const auto& take) const {
  const auto bounds = [](const auto& range) { return std::pair(range.first, range.first + range.second.size()); };
  Pieces rest;
  for (const Piece& piece : wanted) {
    // Narrow the search first: a binary search over a map's iterators takes linear time.
    auto first = ranges_.upper_bound(piece.start);
    if (first != ranges_.begin()) --first;
    const std::ranges::subrange near(first, ranges_.lower_bound(piece.stop()));
    for (const Piece& part : split_ranges({piece}, near, bounds, take)) rest.push_back(part);
  }
  return rest;
}

void WriteBuffer::add(const Piece& piece) {
  for (const Piece& part : split({piece}, [](const Piece&, const auto&) {})) {
    ranges_.emplace(part.start, Bytes(part.data.begin(), part.data.end()));
    size_ += part.data.size();
  }
}

Pieces WriteBuffer::read(const Pieces& wanted) const {
  return split(wanted, [](const Piece& part, const auto& range) {
    std::ranges::copy(ByteView(range.second).subspan(part.start - range.first, part.data.size()), part.data.begin());
  });
}

}  // namespace hepdeck::bucket
