// Memory of our own for the bytes that a read is missing.
//
// A reader that only wants to warm a cache may give one scratch buffer to many reads, so what is stored must not be
// taken from its memory. Its ranges may also overlap, and XrdCl fails a vector read that names one range twice.
#pragma once

#include <memory>

#include "read/piece.hpp"

namespace hepdeck {

class Staging {
 public:
  /// No piece of `missing` is empty.
  explicit Staging(Pieces missing);

  /// The union of the missing ranges: ascending, with gaps between them.
  [[nodiscard]] const Pieces& pieces() const { return staged_; }
  /// How many of the reader's bytes lie in `parts`, which are ascending and disjoint.
  [[nodiscard]] std::uint64_t share_of(const Pieces& parts) const;
  /// Copies from `pieces()` to the reader.
  void deliver() const;

 private:
  Pieces missing_;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would first fill it with zeros
  std::unique_ptr<std::byte[]> memory_;
  Pieces staged_;
};

}  // namespace hepdeck
