// One reader's view of an entry's segments.
#pragma once

#include <chrono>
#include <memory>

#include "journal/segments/index.hpp"
#include "read/counters.hpp"
#include "read/piece.hpp"

namespace hepdeck {

using NamedSegments = std::vector<std::pair<std::string, Segment*>>;

class EntryView {
 public:
  EntryView(std::string path, Identity identity, std::shared_ptr<Counters> counters)
      : path_(std::move(path)), identity_(std::move(identity)), counters_(std::move(counters)) {}

  /// Returns a view of the file's state that an origin confirmed last. Its address is empty if no segment gives one.
  static EntryView newest(std::string path);

  /// Counts faults in `counters` from now on.
  void count_in(std::shared_ptr<Counters> counters) { counters_ = std::move(counters); }
  /// Catches up with what any process has added or removed.
  void refresh();
  /// Fills the indexed parts of `wanted`, and returns the rest.
  Pieces read(const Pieces& wanted);
  /// Removes the segments that belong to another state of the file.
  void remove_stale();
  /// Returns the segments that no longer grow and are not stale.
  NamedSegments sealed_segments();
  /// Returns all the segments that are not stale.
  NamedSegments segments();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const Index& index() const { return index_; }
  /// Returns when the view was made, in nanoseconds since the epoch.
  [[nodiscard]] std::int64_t opened() const { return opened_; }
  /// Returns the names that were in the entry at the last refresh.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Returns how many segments could not be opened at the last refresh.
  [[nodiscard]] std::size_t unreadable() const { return unreadable_; }

 private:
  struct OpenSegment {
    std::unique_ptr<Segment> segment;
    std::size_t indexed = 0;
    bool fault_counted = false;
  };

  void scan();
  /// Opens new segments and drops removed ones. Returns false if one was removed between the listing and its opening.
  bool follow_listing();
  void forget_index();
  void extend_index();
  [[nodiscard]] bool is_stale(const Segment& segment) const;

  std::string path_;
  Identity identity_;
  std::shared_ptr<Counters> counters_;
  std::int64_t opened_ = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  std::vector<std::string> names_;
  std::size_t unreadable_ = 0;
  std::map<std::string, OpenSegment> segments_;
  Index index_;
};

}  // namespace hepdeck
