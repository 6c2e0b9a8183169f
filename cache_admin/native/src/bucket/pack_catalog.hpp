// The packs that one open file is known to have, from listings of its folder.
#pragma once

#include <mutex>

#include "bucket/connection.hpp"
#include "bucket/folder.hpp"
#include "bucket/pack_reader.hpp"
#include "content/sharing.hpp"

namespace hepdeck::bucket {

/// Any thread may call this class.
class PackCatalog {
 public:
  PackCatalog(std::shared_ptr<Connection> connection, Identity identity);

  [[nodiscard]] Connection& connection() const { return *connection_; }
  /// Returns the file's identity at its origin.
  [[nodiscard]] const Identity& asked() const { return asked_; }
  /// Returns the identity of the file's packs, whose address names their folder. Throws StoreError.
  const Identity& identity();
  /// Adds the marks that the folder lacks. Call it once the folder has packs. Throws StoreError.
  void record_marks();

  /// Returns false if a recent listing showed none of `wanted`. Does not block.
  [[nodiscard]] bool may_hold(const Pieces& wanted) const;
  /// Fills what it can of `wanted`, which is ascending and disjoint. Throws StoreError.
  ReadResult read(const Pieces& wanted);
  /// Adds packs that this process has written.
  void add(const Packs& packs);
  /// Returns whether a read or a listing has found damaged packs.
  [[nodiscard]] bool has_damage() const;
  /// Removes the packs that are stale, damaged or redundant, and merges small ones. Throws StoreError.
  void compact_folder();

 private:
  /// Lists the folder again, unless another thread has begun a listing since `asked`.
  void refresh(Clock::time_point asked);
  /// Returns the packs of this state of the file. Those that are known to be damaged come last.
  [[nodiscard]] Packs matching() const;

  std::shared_ptr<Connection> connection_;
  Identity asked_;

  /// This mutex is held during a listing, and is taken before `mutex_`.
  std::mutex refreshing_;
  Clock::time_point failed_;
  mutable std::mutex mutex_;
  /// The first listing sets the identity, which then stays.
  ChosenEntry chosen_;
  Folder known_;
  std::optional<Clock::time_point> listed_;
  std::set<std::string> damaged_;
  std::vector<std::string> stale_;
};

}  // namespace hepdeck::bucket
