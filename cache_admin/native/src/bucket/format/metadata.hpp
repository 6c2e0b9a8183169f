// The metadata objects, which are the control object and the hit counts. Each holds a few integers and their checksum.
#pragma once

#include "bucket/object_store.hpp"

namespace hepdeck::bucket {

constexpr std::uint64_t kBucketVersion = 1;

/// The content of the control object.
struct Limits {
  std::uint64_t version = kBucketVersion;
  /// The high watermark in bytes, or 0 for no limit.
  std::uint64_t limit = 0;
  /// The low watermark in bytes, or 0 for the default.
  std::uint64_t low_watermark = 0;

  /// Returns the size at which eviction stops.
  [[nodiscard]] std::uint64_t eviction_target() const {
    return low_watermark != 0 && low_watermark < limit ? low_watermark : limit - (limit / 10);
  }
  bool operator==(const Limits&) const = default;
};

Slice metadata_slice(std::string key);

Bytes encode_limits(const Limits& limits);
/// Returns nothing if the object is absent or damaged. Throws StoreError if it has another version.
std::optional<Limits> decode_limits(const std::optional<Bytes>& content);

Bytes encode_hits(std::uint64_t hits);
/// Returns 0 if the object is absent or damaged.
std::uint64_t decode_hits(const std::optional<Bytes>& content);

}  // namespace hepdeck::bucket
