// The bytes of a segment, as docs/reference/journal-format.md specifies them. No I/O.
#pragma once

#include <optional>

#include "read/identity.hpp"

namespace hepdeck {

constexpr std::uint32_t kFormatVersion = 1;
/// A payload has one checksum for each block of this size.
constexpr std::uint64_t kBlockSize = 16UL << 10;
constexpr std::uint64_t kMaxPayload = 2UL << 20;
constexpr std::uint64_t kMaxTable = 1UL << 20;
constexpr std::uint64_t kMaxExtents = 32UL << 10;
constexpr std::uint64_t kFrameSize = 16;

enum class RecordKind : std::uint8_t { kIdentity = 1, kData = 2 };

/// A half-open range of the origin's file.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t stop = 0;

  [[nodiscard]] std::uint64_t size() const { return stop - start; }
  bool operator==(const Extent&) const = default;
};

/// The start of every record. Its table follows, and then its payload.
struct Frame {
  std::uint64_t checksum = 0;
  RecordKind kind = RecordKind::kData;
  std::uint64_t table_size = 0;
  std::uint64_t payload_size = 0;
};

/// What a data record's payload holds.
struct DataTable {
  /// The extents are ascending and disjoint. The payload is their bytes, end to end.
  std::vector<Extent> extents;
  std::vector<std::uint64_t> block_checksums;
};

/// Returns a record's frame and table. `seed` is the checksum of the record before it, or 0 for the first. That chain
/// binds every byte to the identity at the start of its segment.
Bytes encode_record(RecordKind kind, ByteView table, std::uint64_t payload_size, std::uint64_t seed);
/// Returns nothing if the frame's sizes are out of bounds.
std::optional<Frame> decode_frame(ByteView bytes);
/// Returns the checksum that a frame and its table should carry.
std::uint64_t record_checksum(ByteView frame_and_table, std::uint64_t seed);

Bytes encode_identity(const Identity& identity);
std::optional<Identity> decode_identity(ByteView table);

Bytes encode_data_table(const std::vector<Extent>& extents, ByteView payload);
/// Returns nothing unless the extents lie within the file and add up to the payload.
std::optional<DataTable> decode_data_table(ByteView table, std::uint64_t payload_size, std::uint64_t file_size);

}  // namespace hepdeck
