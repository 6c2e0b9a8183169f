#include "journal/segments/segment.hpp"

#include <sys/file.h>

#include <algorithm>
#include <ctime>

namespace hepdeck {
namespace {
// Where a lock cannot tell, a segment that has not changed for this long has no writer.
constexpr std::int64_t kAbandonedSeconds = 600;
// Loads of this size need few system calls, and still fit in the processor's cache.
constexpr std::uint64_t kLoadSize = 16 * kBlockSize;
}  // namespace

void Segment::scan() {
  if (sealed_) return;
  const auto status = file_.status();
  if (!status) return;
  size_ = static_cast<std::uint64_t>(status->st_size);
  modified_ = status->st_mtime;
  while (scan_record()) {
  }
}

bool Segment::scan_record() {
  Bytes bytes(kFrameSize);
  if (position_ + kFrameSize > size_ || !file_.read(position_, bytes)) return false;
  const auto frame = decode_frame(bytes);
  if (!frame) return false;
  const std::uint64_t payload_position = position_ + kFrameSize + frame->table_size;
  if (payload_position + frame->payload_size > size_) return false;
  bytes.resize(kFrameSize + frame->table_size);
  const auto table = std::span(bytes).subspan(kFrameSize);
  if (!file_.read(position_ + kFrameSize, table) || record_checksum(bytes, seed_) != frame->checksum) return false;

  if (!identity_) {
    if (frame->kind == RecordKind::kIdentity) identity_ = decode_identity(table);
    if (!identity_) return false;
  } else if (frame->kind == RecordKind::kData) {
    auto data = decode_data_table(table, frame->payload_size, identity_->size);
    if (!data) return false;
    const std::size_t blocks = data->block_checksums.size();
    records_.push_back({.file = &file_,
                        .payload_position = payload_position,
                        .payload_size = frame->payload_size,
                        .table = std::move(*data),
                        .bad_blocks = std::vector<bool>(blocks)});
  }
  position_ = payload_position + frame->payload_size;
  seed_ = frame->checksum;
  return true;
}

bool Segment::sealed() {
  if (sealed_) return true;
  // A writer locks its segment before the first byte, so an empty one may be just about to be locked.
  const Lock lock = size_ == 0 ? Lock::kUnsupported : file_.try_lock(LOCK_SH);
  if (lock == Lock::kBusy) return false;
  if (lock == Lock::kTaken) file_.unlock();
  scan();
  sealed_ = lock == Lock::kTaken || std::time(nullptr) - modified_ > kAbandonedSeconds;
  return sealed_;
}

bool Segment::has_bad_blocks() const {
  return std::ranges::any_of(records_,
                             [](const Record& record) { return std::ranges::count(record.bad_blocks, true) > 0; });
}

bool PayloadReader::read(Record& record, std::uint64_t offset, std::span<std::byte> out) {
  while (!out.empty()) {
    if (record_ != &record || offset < held_.start || offset >= held_.stop) {
      const std::uint64_t start = offset / kBlockSize * kBlockSize;
      const std::uint64_t stop = (offset + out.size() + kBlockSize - 1) / kBlockSize * kBlockSize;
      if (!load(record, start, std::min({stop, start + kLoadSize, record.payload_size}))) return false;
    }
    const std::uint64_t count = std::min(out.size(), held_.stop - offset);
    std::ranges::copy(std::span(blocks_).subspan(offset - held_.start, count), out.begin());
    offset += count;
    out = out.subspan(count);
  }
  return true;
}

bool PayloadReader::load(Record& record, std::uint64_t start, std::uint64_t stop) {
  record_ = nullptr;
  if (blocks_.size() < stop - start) blocks_.resize(stop - start);
  const auto bytes = std::span(blocks_).first(stop - start);
  const bool whole = record.file->read(record.payload_position + start, bytes);
  bool valid = true;
  for (std::uint64_t at = start; at < stop; at += kBlockSize) {
    const ByteView block = bytes.subspan(at - start, std::min(kBlockSize, stop - at));
    if (!whole || hash64(block) != record.table.block_checksums[at / kBlockSize]) {
      record.bad_blocks[at / kBlockSize] = true;
      valid = false;
    }
  }
  if (valid) record_ = &record;
  held_ = {.start = start, .stop = stop};
  return valid;
}

}  // namespace hepdeck
