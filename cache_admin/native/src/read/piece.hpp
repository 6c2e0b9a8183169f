// The piece, which is the unit of every read.
#pragma once

#include "base/bytes.hpp"

namespace hepdeck {

/// A range of a file, and the reader's memory for it.
struct Piece {
  std::uint64_t start = 0;
  std::span<std::byte> data;

  [[nodiscard]] std::uint64_t stop() const { return start + data.size(); }
  /// Returns the part of the piece between two offsets of the file.
  [[nodiscard]] Piece part(std::uint64_t from, std::uint64_t to) const {
    return {.start = from, .data = data.subspan(from - start, to - from)};
  }
};

using Pieces = std::vector<Piece>;

inline std::uint64_t total_size(const Pieces& pieces) {
  std::uint64_t total = 0;
  for (const Piece& piece : pieces) total += piece.data.size();
  return total;
}

}  // namespace hepdeck
