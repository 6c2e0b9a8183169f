// The small objects: a few integers and their checksum.
#pragma once

#include "bucket/objects.hpp"

namespace hepdeck::bucket {

constexpr std::uint64_t kBucketVersion = 1;

/// What the control object says.
struct Terms {
  std::uint64_t version = kBucketVersion;
  /// In bytes; 0 for none.
  std::uint64_t limit = 0;
  /// 0 for the default.
  std::uint64_t low_watermark = 0;

  /// Where eviction stops.
  [[nodiscard]] std::uint64_t floor() const {
    return low_watermark != 0 && low_watermark < limit ? low_watermark : limit - (limit / 10);
  }
  bool operator==(const Terms&) const = default;
};

Slice whole_note(std::string key);

Bytes encode_terms(const Terms& terms);
/// Nothing if the object is absent or damaged. Throws StoreError if it is of another version.
std::optional<Terms> decode_terms(const std::optional<Bytes>& note);

Bytes encode_hits(std::uint64_t hits);
/// 0 if the object is absent or damaged.
std::uint64_t decode_hits(const std::optional<Bytes>& note);

}  // namespace hepdeck::bucket
