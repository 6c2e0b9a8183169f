// A private buffer for the bytes that a read is missing.
//
// A reader that only wants to warm a cache may give one scratch buffer to many reads, so what is stored must not be
// taken from its memory. Its ranges may also overlap, and XrdCl fails a vector read that names one range twice.
#pragma once

#include <memory>

#include "read/piece.hpp"

namespace hepdeck {

class StagingBuffer {
 public:
  /// No piece of `missing` may be empty.
  explicit StagingBuffer(Pieces missing);

  /// Returns the union of the missing ranges: ascending, with gaps between them.
  [[nodiscard]] const Pieces& pieces() const { return staged_; }
  /// Returns how many of the reader's bytes lie in `parts`, which are ascending and disjoint.
  [[nodiscard]] std::uint64_t share_of(const Pieces& parts) const;
  /// Copies the bytes from `pieces()` to the reader's memory.
  void deliver() const;

 private:
  Pieces missing_;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would first fill it with zeros
  std::unique_ptr<std::byte[]> memory_;
  Pieces staged_;
};

}  // namespace hepdeck
