// Reading one segment, which its writer may still be extending.
#pragma once

#include <deque>

#include "base/disk.hpp"
#include "journal/format.hpp"

namespace hepdeck {

/// A data record whose frame and table are valid. Its blocks are checked each time they are read.
struct Record {
  const Descriptor* file = nullptr;
  std::uint64_t payload_position = 0;
  std::uint64_t payload_size = 0;
  DataTable table;
  std::vector<bool> bad_blocks;
};

class Segment {
 public:
  explicit Segment(Descriptor file) : file_(std::move(file)) {}
  // A segment cannot be copied or moved, since its records point at its descriptor.
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() = default;

  /// Reads the records that were completed since the last call.
  void scan();
  /// Whether the segment's writer has finished or died. Once this is true, `scan` has seen every record.
  bool sealed();
  /// Whether the segment is sealed, and ends in bytes that are not a record.
  bool torn() { return position_ < size_ && sealed() && position_ < size_; }
  [[nodiscard]] std::uint64_t torn_bytes() { return torn() ? size_ - position_ : 0; }
  [[nodiscard]] bool has_bad_blocks() const;

  /// Returns nothing until the first record has been read.
  [[nodiscard]] const std::optional<Identity>& identity() const { return identity_; }
  std::deque<Record>& records() { return records_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  bool scan_record();

  Descriptor file_;
  std::optional<Identity> identity_;
  std::deque<Record> records_;
  std::uint64_t position_ = 0;
  std::uint64_t seed_ = 0;
  std::uint64_t size_ = 0;
  std::int64_t modified_ = 0;
  bool sealed_ = false;
};

/// Copies verified bytes out of payloads. It keeps the blocks it read last, since small extents share them.
class PayloadReader {
 public:
  /// Fills `out` from `offset` in the payload. On failure, the blocks at fault are marked in `record`.
  bool read(Record& record, std::uint64_t offset, std::span<std::byte> out);

 private:
  bool load(Record& record, std::uint64_t start, std::uint64_t stop);

  const Record* record_ = nullptr;
  Extent held_;
  Bytes blocks_;
};

}  // namespace hepdeck
