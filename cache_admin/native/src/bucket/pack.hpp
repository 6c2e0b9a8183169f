// The bytes of a pack, as docs/user/object-cache.md specifies them. No I/O.
#pragma once

#include <memory>

#include "journal/format.hpp"
#include "read/piece.hpp"

namespace hepdeck::bucket {

constexpr std::uint64_t kMaxPackPayload = 32UL << 20;
constexpr std::uint64_t kMaxPackExtents = 128UL << 10;
constexpr std::uint64_t kMaxIndex = 4UL << 20;

/// A range of the file, and where it lies in the payload.
struct Placed {
  Extent extent;
  std::uint64_t offset = 0;
};

/// What a sound index says. A pack never changes.
struct Pack {
  std::string key;
  Identity identity;
  std::uint64_t payload_size = 0;
  /// Ascending and disjoint.
  std::vector<Placed> ranges;
  std::vector<std::uint64_t> block_checksums;
};

using SharedPack = std::shared_ptr<const Pack>;
using Packs = std::vector<SharedPack>;

/// What follows the payload.
Bytes encode_index(const Identity& identity, const std::vector<Extent>& extents, ByteView payload);
/// Null if it is damaged.
SharedPack decode_index(const std::string& key, ByteView index, std::uint64_t payload_size);

/// All that `packs` hold: ascending, with gaps between.
std::vector<Extent> union_of(const Packs& packs);
std::uint64_t size_of(const std::vector<Extent>& extents);

}  // namespace hepdeck::bucket
