#include "bucket/format/pack.hpp"

#include <algorithm>

namespace hepdeck::bucket {

Bytes encode_index(const Identity& identity, const std::vector<Extent>& extents, ByteView payload) {
  const Bytes identity_table = encode_identity(identity);
  Bytes index;
  put_fixed(index, identity_table.size(), 4);
  put_bytes(index, identity_table);
  put_bytes(index, encode_data_table(extents, payload));
  put_fixed(index, hash64(index));
  return index;
}

SharedPack decode_index(const std::string& key, ByteView index, std::uint64_t payload_size) {
  if (index.size() < 12 || payload_size == 0 || payload_size > kMaxPackPayload) return nullptr;
  const ByteView checked = index.first(index.size() - 8);
  const std::uint64_t identity_size = Cursor(checked).fixed(4);
  const ByteView tables = checked.subspan(4);
  if (hash64(checked) != Cursor(index.last(8)).fixed() || identity_size > tables.size()) return nullptr;
  const auto identity = decode_identity(tables.first(identity_size));
  if (!identity) return nullptr;
  auto data = decode_data_table(tables.subspan(identity_size), payload_size, identity->size);
  if (!data) return nullptr;
  Pack pack{.key = key,
            .identity = *identity,
            .payload_size = payload_size,
            .ranges = {},
            .block_checksums = std::move(data->block_checksums)};
  std::uint64_t offset = 0;
  for (const Extent& extent : data->extents) {
    pack.ranges.push_back({.extent = extent, .offset = offset});
    offset += extent.size();
  }
  return std::make_shared<const Pack>(std::move(pack));
}

std::vector<Extent> union_of(const Packs& packs) {
  std::vector<Extent> all;
  for (const SharedPack& pack : packs) {
    for (const PackRange& range : pack->ranges) all.push_back(range.extent);
  }
  std::ranges::sort(all, {}, &Extent::start);
  std::vector<Extent> joined;
  for (const Extent& extent : all) {
    if (joined.empty() || extent.start > joined.back().stop) joined.push_back(extent);
    joined.back().stop = std::max(joined.back().stop, extent.stop);
  }
  return joined;
}

std::uint64_t size_of(const std::vector<Extent>& extents) {
  std::uint64_t size = 0;
  for (const Extent& extent : extents) size += extent.size();
  return size;
}

}  // namespace hepdeck::bucket
