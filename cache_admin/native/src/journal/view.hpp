// One reader's knowledge of an entry's segments.
#pragma once

#include <memory>

#include "journal/index.hpp"
#include "read/counters.hpp"
#include "read/piece.hpp"

namespace hepdeck {

using NamedSegments = std::vector<std::pair<std::string, Segment*>>;

class View {
 public:
  View(std::string path, Identity identity, std::shared_ptr<Counters> counters)
      : path_(std::move(path)), identity_(std::move(identity)), counters_(std::move(counters)) {}

  /// Catches up with what any process has added or removed.
  void refresh();
  /// Fills what it knows of `wanted`, and returns the rest.
  Pieces read(const Pieces& wanted);
  /// Removes the segments that belong to another state of the file.
  void remove_stale();
  /// The segments that no longer grow and are not stale.
  NamedSegments sealed_segments();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const Index& index() const { return index_; }

 private:
  struct Known {
    std::unique_ptr<Segment> segment;
    std::size_t indexed = 0;
    bool fault_counted = false;
  };

  /// False if a segment went between the listing and its opening.
  bool follow_listing();
  void forget_index();
  void extend_index();
  [[nodiscard]] bool is_stale(const Segment& segment) const;

  std::string path_;
  Identity identity_;
  std::shared_ptr<Counters> counters_;
  std::map<std::string, Known> segments_;
  Index index_;
};

}  // namespace hepdeck
