#include "journal/format.hpp"

#include <algorithm>

namespace hepdeck {
namespace {
constexpr std::size_t kChecksumSize = 8;
constexpr std::size_t kAddressPosition = 52;
}  // namespace

Bytes encode_record(RecordKind kind, ByteView table, std::uint64_t payload_size, std::uint64_t seed) {
  Bytes record(kChecksumSize);
  put_fixed(record, static_cast<std::uint64_t>(kind), 1);
  put_fixed(record, table.size(), 3);
  put_fixed(record, payload_size, 4);
  put_bytes(record, table);
  Bytes checksum;
  put_fixed(checksum, record_checksum(record, seed));
  std::ranges::copy(checksum, record.begin());
  return record;
}

std::optional<Frame> decode_frame(ByteView bytes) {
  Cursor in(bytes);
  const Frame frame{.checksum = in.fixed(),
                    .kind = static_cast<RecordKind>(in.fixed(1)),
                    .table_size = in.fixed(3),
                    .payload_size = in.fixed(4)};
  if (!in.ok() || frame.table_size > kMaxTable || frame.payload_size > kMaxPayload) return std::nullopt;
  return frame;
}

std::uint64_t record_checksum(ByteView frame_and_table, std::uint64_t seed) {
  return hash64(frame_and_table.subspan(kChecksumSize), seed);
}

Bytes encode_identity(const Identity& identity) {
  Bytes table;
  put_fixed(table, kFormatVersion, 4);
  for (const std::uint64_t field :
       {identity.size, identity.modified, identity.head.high, identity.head.low, identity.server, identity.stamp}) {
    put_fixed(table, field);
  }
  put_bytes(table, bytes_of(identity.address));
  return table;
}

std::optional<Identity> decode_identity(ByteView table) {
  Cursor in(table);
  if (table.size() < kAddressPosition || in.fixed(4) != kFormatVersion) return std::nullopt;
  Identity identity{.address = {},
                    .size = in.fixed(),
                    .modified = in.fixed(),
                    .head = {.high = in.fixed(), .low = in.fixed()},
                    .server = in.fixed(),
                    .stamp = in.fixed()};
  for (const std::byte c : table.subspan(kAddressPosition)) identity.address += static_cast<char>(c);
  return identity;
}

Bytes encode_data_table(const std::vector<Extent>& extents, ByteView payload) {
  Bytes table;
  for (std::size_t at = 0; at < payload.size(); at += kBlockSize) {
    put_fixed(table, hash64(payload.subspan(at, std::min(kBlockSize, payload.size() - at))));
  }
  std::uint64_t previous = 0;
  for (const Extent& extent : extents) {
    put_varint(table, extent.start - previous);
    put_varint(table, extent.size());
    previous = extent.stop;
  }
  return table;
}

std::optional<DataTable> decode_data_table(ByteView table, std::uint64_t payload_size, std::uint64_t file_size) {
  Cursor in(table);
  DataTable data;
  for (std::uint64_t at = 0; at < payload_size; at += kBlockSize) data.block_checksums.push_back(in.fixed());
  std::uint64_t previous = 0;
  std::uint64_t total = 0;
  while (in.ok() && !in.at_end()) {
    const std::uint64_t gap = in.varint();
    const std::uint64_t size = in.varint();
    if (size == 0 || gap > file_size - previous || size > file_size - previous - gap) return std::nullopt;
    data.extents.push_back({.start = previous + gap, .stop = previous + gap + size});
    previous += gap + size;
    total += size;
  }
  if (!in.ok() || total != payload_size) return std::nullopt;
  return data;
}

}  // namespace hepdeck
