// Ranges of a file in memory, on their way to a pack. No I/O.
#pragma once

#include <map>

#include "read/piece.hpp"

namespace hepdeck::bucket {

class Holding {
 public:
  /// Copies what it does not have yet.
  void add(const Piece& piece);
  /// Fills what it can of `wanted`, and returns the rest.
  [[nodiscard]] Pieces read(const Pieces& wanted) const;

  /// By their start; disjoint.
  [[nodiscard]] const std::map<std::uint64_t, Bytes>& ranges() const { return ranges_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Pieces split(const Pieces& wanted, const auto& take) const;

  std::map<std::uint64_t, Bytes> ranges_;
  std::uint64_t size_ = 0;
};

}  // namespace hepdeck::bucket
