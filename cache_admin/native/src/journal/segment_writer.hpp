// Writing one segment. No other process ever writes to it.
#pragma once

#include "journal/access.hpp"
#include "journal/format.hpp"
#include "journal/view.hpp"

namespace hepdeck {

/// The extents and bytes of one data record, as they are gathered.
class Batch {
 public:
  explicit Batch(std::uint64_t capacity) : capacity_(capacity) {}

  /// Takes as much of `bytes` as fits, and says how much that was. `start` is not below what it already holds.
  std::uint64_t take(std::uint64_t start, ByteView bytes);
  void clear();
  [[nodiscard]] bool full() const { return payload_.size() == capacity_ || extents_.size() == kMaxExtents; }
  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }
  [[nodiscard]] ByteView payload() const { return payload_; }
  /// At least the size of its record.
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
  SegmentWriter(const View& view, const Access& access);
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  /// Seals the segment, or removes it if it holds no data.
  ~SegmentWriter();

  /// False once the segment has been evicted, and in a forked child, whose parent goes on writing to it.
  [[nodiscard]] bool usable() const;
  /// Writes one record, or leaves the segment as it was.
  bool append(const Batch& batch);
  /// Whether the filesystem has taken all the records.
  bool flush();
  /// Whether the last failure was for lack of space.
  [[nodiscard]] bool out_of_space() const { return out_of_space_; }
  /// Has the destructor remove the segment.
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
