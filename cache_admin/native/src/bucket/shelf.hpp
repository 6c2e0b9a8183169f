// One open file's knowledge of its packs.
#pragma once

#include <mutex>

#include "bucket/folder.hpp"
#include "bucket/link.hpp"
#include "bucket/pack_reading.hpp"

namespace hepdeck::bucket {

/// Any thread may call it.
class Shelf {
 public:
  Shelf(std::shared_ptr<Link> link, Identity identity);

  [[nodiscard]] Link& link() const { return *link_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// False if the bucket lately had none of `wanted`. It does not wait.
  [[nodiscard]] bool may_hold(const Pieces& wanted) const;
  /// Fills what it can of `wanted`, which is ascending and disjoint. Throws StoreError.
  Reading read(const Pieces& wanted);
  /// Takes in packs that this process has written.
  void add(const Packs& packs);
  /// Whether it has met packs that should go.
  [[nodiscard]] bool has_damage() const;
  /// Removes the packs that are stale, damaged or needless, and merges small ones. Throws StoreError.
  void put_in_order();

 private:
  /// Does nothing if another thread has begun to since `asked`.
  void refresh(Clock::time_point asked);
  /// Those that are known to be damaged come last.
  [[nodiscard]] Packs matching() const;

  std::shared_ptr<Link> link_;
  Identity identity_;
  std::string folder_;

  /// Held while the store is asked, and taken before `mutex_`.
  std::mutex refreshing_;
  Clock::time_point failed_;
  mutable std::mutex mutex_;
  Folder known_;
  std::optional<Clock::time_point> listed_;
  std::set<std::string> damaged_;
  std::vector<std::string> stale_;
};

}  // namespace hepdeck::bucket
