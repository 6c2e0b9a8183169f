// Writing one segment. No other process ever writes to it.
#pragma once

#include "journal/access.hpp"
#include "journal/format.hpp"
#include "journal/segments/entry_view.hpp"

namespace hepdeck {

/// Collects the extents and bytes of one data record.
class RecordBuilder {
 public:
  explicit RecordBuilder(std::uint64_t capacity) : capacity_(capacity) {}

  /// Copies as much of `bytes` as fits, and returns how much that was. `start` must not be below the extents so far.
  std::uint64_t take(std::uint64_t start, ByteView bytes);
  void clear();
  [[nodiscard]] bool full() const { return payload_.size() == capacity_ || extents_.size() == kMaxExtents; }
  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }
  [[nodiscard]] ByteView payload() const { return payload_; }
  /// Returns an upper bound for the size of the record.
  [[nodiscard]] std::uint64_t room() const {
    return kFrameSize + (extents_.size() * 16) + (payload_.size() / 1024) + 8 + payload_.size();
  }

 private:
  std::uint64_t capacity_;
  std::vector<Extent> extents_;
  Bytes payload_;
};

class SegmentWriter {
 public:
  /// Creates a segment in the entry, and the entry if needed. If that fails, so does every `append`.
  SegmentWriter(const EntryView& view, const Access& access);
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  /// Seals the segment, or removes it if it holds no data.
  ~SegmentWriter();

  /// Returns false once the segment has been evicted, and in a forked child, whose parent goes on writing to it.
  [[nodiscard]] bool usable() const;
  /// Writes one record, or leaves the segment as it was.
  bool append(const RecordBuilder& builder);
  /// Returns whether the filesystem has accepted all the records.
  bool flush();
  /// Whether the last failure was for lack of space.
  [[nodiscard]] bool out_of_space() const { return out_of_space_; }
  /// Makes the destructor remove the segment.
  void discard() { keep_ = false; }

 private:
  bool write(RecordKind kind, ByteView table, ByteView payload);

  std::string path_;
  Descriptor file_;
  int process_;
  std::uint64_t position_ = 0;
  std::uint64_t seed_ = 0;
  bool keep_ = false;
  bool out_of_space_ = false;
};

}  // namespace hepdeck
