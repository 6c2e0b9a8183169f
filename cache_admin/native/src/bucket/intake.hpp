// Writing packs, within the cache's limit.
#pragma once

#include "bucket/holding.hpp"
#include "bucket/notes.hpp"
#include "bucket/pack.hpp"

namespace hepdeck::bucket {

/// For one spell of writing, since others may change the limit.
class Intake {
 public:
  /// `fallback` applies if the cache has no terms stored. Throws StoreError if it has a newer format.
  Intake(Objects& objects, const Terms& fallback);

  /// The largest payload. Writers do not see each other's packs in flight, so it is a small part of the limit.
  [[nodiscard]] std::uint64_t capacity() const;
  /// Stores all of `holding`, or throws StoreError.
  Packs store(const Identity& identity, const Holding& holding);

 private:
  SharedPack put(const Identity& identity, const std::vector<Extent>& extents, Bytes content);
  [[nodiscard]] bool is_time_to_measure(std::uint64_t size) const;

  Objects& objects_;
  Terms terms_;
  bool full_ = false;
};

}  // namespace hepdeck::bucket
