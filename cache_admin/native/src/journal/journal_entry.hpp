// The journal's entry for one open file: a view of all its segments, and a segment of its own to append to.
#pragma once

#include <mutex>

#include "journal/quota.hpp"
#include "journal/segments/entry_view.hpp"
#include "journal/segments/segment_writer.hpp"
#include "read/store.hpp"

namespace hepdeck {

class JournalEntry final : public Entry {
 public:
  /// `marks` are added as soon as the entry has bytes.
  JournalEntry(EntryView view, std::vector<std::string> marks, std::shared_ptr<Quota> quota,
               std::shared_ptr<Counters> counters);

  Pieces read(const Pieces& wanted) override;
  void add(const Pieces& fetched) override;
  void close() override;

 private:
  bool store(const Pieces& fetched);
  bool append(const RecordBuilder& builder);
  void shrink_if_refused();
  void record_use();
  void record_marks();

  std::mutex mutex_;
  EntryView view_;
  std::string name_;
  std::vector<std::string> marks_;
  std::shared_ptr<Quota> quota_;
  std::shared_ptr<Counters> counters_;
  std::optional<SegmentWriter> writer_;
  Traffic traffic_;
  bool hit_recorded_ = false;
  std::chrono::steady_clock::time_point next_mark_;
  std::chrono::steady_clock::time_point next_attempt_;
};

}  // namespace hepdeck
