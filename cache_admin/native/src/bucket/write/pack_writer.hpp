// Writing packs, within the cache's limit.
#pragma once

#include "bucket/format/metadata.hpp"
#include "bucket/format/pack.hpp"
#include "bucket/write/write_buffer.hpp"

namespace hepdeck::bucket {

/// Use an instance for one series of writes only, since other processes may change the limit.
class PackWriter {
 public:
  /// `fallback` applies if the cache has no limits stored. Throws StoreError if the cache has a newer format.
  PackWriter(ObjectStore& objects, const Limits& fallback);

  /// Returns the largest payload of a pack. It is a small part of the limit, since writers do not see each other's
  /// packs in flight.
  [[nodiscard]] std::uint64_t capacity() const;
  /// Stores all of `buffer`, or throws StoreError.
  Packs store(const Identity& identity, const WriteBuffer& buffer);

 private:
  SharedPack put(const Identity& identity, const std::vector<Extent>& extents, Bytes content);
  [[nodiscard]] bool is_time_to_measure(std::uint64_t size) const;

  ObjectStore& objects_;
  Limits limits_;
  bool full_ = false;
};

}  // namespace hepdeck::bucket
