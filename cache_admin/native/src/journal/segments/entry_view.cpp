#include "journal/segments/entry_view.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "journal/layout.hpp"

namespace hepdeck {

EntryView EntryView::newest(std::string path) {
  EntryView view(std::move(path), {}, std::make_shared<Counters>());
  view.scan();
  for (const auto& [name, known] : view.segments_) {
    const auto& written = known.segment->identity();
    if (written && view.path_.ends_with(entry_name(written->address))) view.identity_ = *written;
  }
  view.extend_index();
  return view;
}

void EntryView::scan() {
  // A segment that disappears was evicted, or merged into one that the next listing shows.
  for (int attempt = 0; attempt < 4 && !follow_listing(); ++attempt) {
  }
  for (auto& [name, known] : segments_) known.segment->scan();
}

void EntryView::refresh() {
  scan();
  for (auto& [name, known] : segments_) {
    if (!known.fault_counted && !is_stale(*known.segment) && known.segment->torn()) {
      known.fault_counted = true;
      counters_->add(Count::kFaults);
    }
  }
  extend_index();
}

bool EntryView::follow_listing() {
  names_ = names_in(path_);
  std::ranges::sort(names_);
  const auto gone = [&](const auto& item) { return !std::ranges::binary_search(names_, item.first); };
  if (std::ranges::any_of(segments_, gone)) {
    forget_index();
    std::erase_if(segments_, gone);
  }
  bool settled = true;
  unreadable_ = 0;
  for (const std::string& name : names_) {
    if (!is_segment_name(name) || segments_.contains(name)) continue;
    Descriptor file(child_path(path_, name), O_RDONLY);
    if (file) {
      segments_.emplace(name, OpenSegment{.segment = std::make_unique<Segment>(std::move(file))});
    } else if (errno == ENOENT) {
      settled = false;
    } else {
      ++unreadable_;
    }
  }
  return settled;
}

Pieces EntryView::read(const Pieces& wanted) {
  PayloadReader reader;
  Pieces missing;
  Pieces pending = wanted;
  // Every failed read marks a block as bad, so this loop ends. The next round may find another copy of the bytes.
  while (!pending.empty()) {
    Pieces failed;
    for (const Piece& piece : pending) {
      for (const Mapping& mapping : index_.locate({.start = piece.start, .stop = piece.stop()})) {
        const Piece part = piece.part(mapping.extent.start, mapping.extent.stop);
        if (mapping.record == nullptr) {
          missing.push_back(part);
        } else if (!reader.read(*mapping.record, mapping.offset, part.data)) {
          failed.push_back(part);
        }
      }
    }
    if (!failed.empty()) {
      counters_->add(Count::kFaults);
      forget_index();
      extend_index();
    }
    pending = std::move(failed);
  }
  return missing;
}

void EntryView::remove_stale() {
  std::erase_if(segments_, [&](const auto& item) {
    return is_stale(*item.second.segment) && ::unlink(child_path(path_, item.first).c_str()) == 0;
  });
}

NamedSegments EntryView::sealed_segments() {
  NamedSegments sealed = segments();
  // `sealed` may read the first record of a segment that was empty, so staleness is checked again.
  std::erase_if(sealed, [&](const auto& item) { return !item.second->sealed() || is_stale(*item.second); });
  return sealed;
}

NamedSegments EntryView::segments() {
  NamedSegments current;
  for (auto& [name, known] : segments_) {
    if (!is_stale(*known.segment)) current.emplace_back(name, known.segment.get());
  }
  return current;
}

void EntryView::forget_index() {
  index_ = {};
  for (auto& [name, known] : segments_) known.indexed = 0;
}

void EntryView::extend_index() {
  for (auto& [name, known] : segments_) {
    if (is_stale(*known.segment)) continue;
    auto& records = known.segment->records();
    for (; known.indexed < records.size(); ++known.indexed) index_.add(records[known.indexed]);
  }
}

bool EntryView::is_stale(const Segment& segment) const {
  const auto& written = segment.identity();
  return written && !written->same_content(identity_);
}

}  // namespace hepdeck
