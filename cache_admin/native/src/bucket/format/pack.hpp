// The bytes of a pack, as docs/reference/object-cache-format.md specifies them. No I/O.
#pragma once

#include <memory>

#include "journal/format.hpp"
#include "read/piece.hpp"

namespace hepdeck::bucket {

constexpr std::uint64_t kMaxPackPayload = 32UL << 20;
constexpr std::uint64_t kMaxPackExtents = 128UL << 10;
constexpr std::uint64_t kMaxIndex = 4UL << 20;

/// A range of the file, and where it lies in the payload.
struct PackRange {
  Extent extent;
  std::uint64_t offset = 0;
};

/// The content of a valid pack index. A pack never changes.
struct Pack {
  std::string key;
  Identity identity;
  std::uint64_t payload_size = 0;
  /// The ranges are ascending and disjoint.
  std::vector<PackRange> ranges;
  std::vector<std::uint64_t> block_checksums;
};

using SharedPack = std::shared_ptr<const Pack>;
using Packs = std::vector<SharedPack>;

/// Returns the index, which follows the payload in a pack.
Bytes encode_index(const Identity& identity, const std::vector<Extent>& extents, ByteView payload);
/// Returns null if the index is damaged.
SharedPack decode_index(const std::string& key, ByteView index, std::uint64_t payload_size);

/// Returns all the extents that `packs` hold: ascending, with gaps between them.
std::vector<Extent> union_of(const Packs& packs);
std::uint64_t size_of(const std::vector<Extent>& extents);

}  // namespace hepdeck::bucket
