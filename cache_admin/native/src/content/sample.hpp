// The bytes that every open reads from the origin, to tell which file it has.
#pragma once

#include "read/identity.hpp"
#include "read/piece.hpp"

namespace hepdeck {

/// The head holds a ROOT file's UUID and the date of its last change. Copies of one file that were then filled in the
/// same second share those, so a few bytes from further on are read as well.
class Sample {
 public:
  /// This covers ROOT's own first reads, so the sample costs a cold file no extra round trip.
  static constexpr std::uint64_t kHeadSize = 1024;

  /// Without `has_ranges`, only the head is read, and the file is known by its address alone.
  explicit Sample(std::uint64_t file_size, bool has_ranges = true);

  /// Returns the pieces to fill. The first is the head.
  Pieces pieces();
  [[nodiscard]] Bytes head() const;
  /// Sets the fields of `identity` that come from the filled pieces.
  void describe(Identity& identity) const;

 private:
  std::uint64_t file_size_;
  bool has_ranges_;
  Bytes bytes_;
};

/// Whether these first bytes hold a ROOT file's UUID and date. A file that is written as "reproducible" has neither.
bool has_uuid(ByteView head);

/// Sets the fields that follow from a file's first bytes.
void describe_head(Identity& identity, ByteView head, bool may_have_uuid);

}  // namespace hepdeck
