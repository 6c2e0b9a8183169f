// The index that tells which record holds each byte of a file. No I/O.
#pragma once

#include <map>

#include "journal/segments/segment.hpp"

namespace hepdeck {

/// An extent of the file, and its place in a record's payload. If `record` is null, the extent is not cached.
struct Mapping {
  Extent extent;
  Record* record = nullptr;
  std::uint64_t offset = 0;
};

class Index {
 public:
  /// Adds the parts of `record` that are neither known already nor in a bad block.
  void add(Record& record);
  /// Returns mappings that cover `extent` exactly, in order.
  [[nodiscard]] std::vector<Mapping> locate(Extent extent) const;
  /// Returns how many distinct bytes are indexed.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// Returns how many extents the indexed bytes make when neighbours are joined.
  [[nodiscard]] std::uint64_t extent_count() const;

 private:
  void insert(const Mapping& mapping);

  /// The mappings by the stop of their extents, which are disjoint.
  std::map<std::uint64_t, Mapping> mappings_;
  std::uint64_t bytes_ = 0;
};

}  // namespace hepdeck
