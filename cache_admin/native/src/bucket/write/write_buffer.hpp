// A buffer of file ranges that are waiting to be written to a pack. No I/O.
#pragma once

#include <map>

#include "read/piece.hpp"

namespace hepdeck::bucket {

class WriteBuffer {
 public:
  /// Copies the parts of `piece` that the buffer does not have yet.
  void add(const Piece& piece);
  /// Fills what it can of `wanted`, and returns the rest.
  [[nodiscard]] Pieces read(const Pieces& wanted) const;

  /// Returns the ranges by their starts. They are disjoint.
  [[nodiscard]] const std::map<std::uint64_t, Bytes>& ranges() const { return ranges_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Pieces split(const Pieces& wanted, const auto& take) const;

  std::map<std::uint64_t, Bytes> ranges_;
  std::uint64_t size_ = 0;
};

}  // namespace hepdeck::bucket
