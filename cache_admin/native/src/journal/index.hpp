// Which record holds each byte of a file. No I/O.
#pragma once

#include <map>

#include "journal/segment.hpp"

namespace hepdeck {

/// A stretch of the file, and where in which payload it lies. Without a record, it is not cached.
struct Stretch {
  Extent extent;
  Record* record = nullptr;
  std::uint64_t offset = 0;
};

class Index {
 public:
  /// Adds the parts of `record` that are neither known already nor in a bad block.
  void add(Record& record);
  /// Stretches that cover `extent` exactly, in order.
  [[nodiscard]] std::vector<Stretch> locate(Extent extent) const;
  /// The distinct bytes held.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// How many extents they make when neighbours are joined.
  [[nodiscard]] std::uint64_t runs() const;

 private:
  void insert(const Stretch& stretch);

  /// By their stop; disjoint.
  std::map<std::uint64_t, Stretch> stretches_;
  std::uint64_t bytes_ = 0;
};

}  // namespace hepdeck
