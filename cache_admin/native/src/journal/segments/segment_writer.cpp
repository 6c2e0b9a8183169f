#include "journal/segments/segment_writer.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/free_space.hpp"
#include "journal/layout.hpp"

namespace hepdeck {

std::uint64_t RecordBuilder::take(std::uint64_t start, ByteView bytes) {
  if (full() || bytes.empty()) return 0;
  const std::uint64_t count = std::min(bytes.size(), capacity_ - payload_.size());
  if (extents_.empty() || extents_.back().stop != start) extents_.push_back({.start = start, .stop = start});
  extents_.back().stop += count;
  put_bytes(payload_, bytes.first(count));
  return count;
}

void RecordBuilder::clear() {
  extents_.clear();
  payload_.clear();
}

SegmentWriter::SegmentWriter(const EntryView& view, const Access& access) : process_(::getpid()) {
  const std::string name = new_segment_name(view.opened());
  path_ = child_path(view.path(), name);
  file_ = access.create_in(view.path(), name);
  if (!file_) {
    out_of_space_ = is_out_of_space(errno);
    return;
  }
  // The lock only tells others that the segment still grows, so a filesystem without locks will do.
  std::ignore = file_.try_lock(LOCK_EX);
  write(RecordKind::kIdentity, encode_identity(view.identity()), {});
}

SegmentWriter::~SegmentWriter() {
  if (!file_ || process_ != ::getpid()) return;
  if (!keep_) ::unlink(path_.c_str());
  file_.unlock();
}

bool SegmentWriter::usable() const { return position_ > 0 && process_ == ::getpid() && status_of(path_).has_value(); }

bool SegmentWriter::append(const RecordBuilder& builder) {
  if (position_ == 0) return false;
  if (!write(RecordKind::kData, encode_data_table(builder.extents(), builder.payload()), builder.payload())) {
    return false;
  }
  keep_ = true;
  return true;
}

bool SegmentWriter::flush() {
  if (!file_ || file_.flush()) return true;
  out_of_space_ = is_out_of_space(errno);
  return false;
}

bool SegmentWriter::write(RecordKind kind, ByteView table, ByteView payload) {
  const Bytes head = encode_record(kind, table, payload.size(), seed_);
  if (!file_.write(position_, head) || !file_.write(position_ + head.size(), payload)) {
    out_of_space_ = is_out_of_space(errno);
    std::ignore = file_.truncate(position_);
    return false;
  }
  position_ += head.size() + payload.size();
  seed_ = Cursor(head).fixed();
  return true;
}

}  // namespace hepdeck
