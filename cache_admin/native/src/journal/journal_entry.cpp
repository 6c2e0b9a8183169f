#include "journal/journal_entry.hpp"

#include <unistd.h>

#include "journal/compaction.hpp"
#include "journal/eviction.hpp"
#include "journal/hit_notes.hpp"
#include "journal/layout.hpp"
#include "journal/links.hpp"

namespace hepdeck {
namespace {
using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kPause{1};
}  // namespace

JournalEntry::JournalEntry(EntryView view, std::vector<std::string> marks, std::shared_ptr<Quota> quota,
                           std::shared_ptr<Counters> counters)
    : view_(std::move(view)),
      name_(entry_name(view_.identity().address)),
      marks_(std::move(marks)),
      quota_(std::move(quota)),
      counters_(std::move(counters)) {
  view_.refresh();
  // Stale segments are removed only now, when the origin has just been asked. Later on, this reader may be the one that
  // is out of date.
  if (!view_.identity().unchecked) view_.remove_stale();
  if (view_.index().bytes() > 0) record_marks();
  record_use();
}

Pieces JournalEntry::read(const Pieces& wanted) {
  const std::scoped_lock lock(mutex_);
  record_use();
  Pieces missing = view_.read(wanted);
  if (!missing.empty()) {
    view_.refresh();
    missing = view_.read(missing);
  }
  const std::uint64_t missed = total_size(missing);
  const std::uint64_t hit = total_size(wanted) - missed;
  // Record the hit now and not at close, since many files are never closed.
  if (hit > 0 && !std::exchange(hit_recorded_, true)) record_hit(view_.path(), quota_->access());
  traffic_ += {.hit = hit, .missed = missed};
  return missing;
}

void JournalEntry::add(const Pieces& fetched) {
  const std::scoped_lock lock(mutex_);
  // Offline, fetched bytes may belong to a newer file than the one that this entry knows.
  if (view_.identity().unchecked) return;
  if (Clock::now() >= next_attempt_) {
    if (store(fetched)) {
      record_marks();
      return;
    }
    // Looking for room scans the cache, which is too costly to repeat for every read.
    next_attempt_ = Clock::now() + kPause;
  }
  counters_->add(Count::kFaults);
}

void JournalEntry::close() {
  const std::scoped_lock lock(mutex_);
  const bool tried_to_write = writer_.has_value();
  if (writer_ && !writer_->flush()) shrink_if_refused();
  writer_.reset();
  if (!view_.identity().unchecked) compact(view_, *quota_);
  quota_->record(std::exchange(traffic_, {}));
  // Removing the directory succeeds only if nothing could be stored.
  if (tried_to_write) ::rmdir(view_.path().c_str());
  mark_used(view_.path());
}

bool JournalEntry::store(const Pieces& fetched) {
  // Another process may have stored the same bytes while these were on their way.
  view_.refresh();
  RecordBuilder builder(quota_->step());
  for (const Piece& piece : fetched) {
    for (const Mapping& gap : view_.index().locate({.start = piece.start, .stop = piece.stop()})) {
      for (std::uint64_t at = gap.extent.start; gap.record == nullptr && at < gap.extent.stop;) {
        at += builder.take(at, piece.part(at, gap.extent.stop).data);
        if (!builder.full()) continue;
        if (!append(builder)) return false;
        builder.clear();
      }
    }
  }
  return builder.payload().empty() || append(builder);
}

bool JournalEntry::append(const RecordBuilder& builder) {
  const bool fresh = !writer_ || !writer_->usable();
  const std::uint64_t start_up = fresh ? (2 * kDiskBlock) + view_.identity().address.size() : 0;
  if (!quota_->reserve(start_up + builder.room(), name_)) return false;
  if (fresh) writer_.emplace(view_, quota_->access());
  if (writer_ && writer_->append(builder)) return true;
  shrink_if_refused();
  return false;
}

void JournalEntry::shrink_if_refused() {
  if (!writer_ || !writer_->out_of_space()) return;
  // Close the segment first: this entry may be evicted too, and an open file's space is not freed.
  writer_.reset();
  quota_->shrink_after_refusal();
  view_.refresh();
  ::rmdir(view_.path().c_str());
}

void JournalEntry::record_marks() {
  if (!marks_.empty()) add_marks(view_.path(), std::exchange(marks_, {}), quota_->access());
}

void JournalEntry::record_use() {
  if (Clock::now() < next_mark_) return;
  next_mark_ = Clock::now() + kPause;
  mark_used(view_.path());
}

}  // namespace hepdeck
