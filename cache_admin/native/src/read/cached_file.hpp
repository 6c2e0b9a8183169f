// The read path, which combines an origin and a store.
#pragma once

#include "read/counters.hpp"
#include "read/origin.hpp"
#include "read/staging_buffer.hpp"
#include "read/store.hpp"

namespace hepdeck {

/// A file that is open. Reads take what they can from the store, and the rest from the origin.
class CachedFile : public std::enable_shared_from_this<CachedFile> {
 public:
  /// Finds the file's entry. `head` is the file's first bytes, as far as they have been read. If `store` is null or
  /// cannot be used, everything is read from the origin.
  static std::shared_ptr<CachedFile> open(std::shared_ptr<Origin> origin, Store* store,
                                          const std::shared_ptr<Counters>& counters, const Identity& identity,
                                          Bytes head);

  CachedFile(std::shared_ptr<Origin> origin, std::unique_ptr<Entry> entry, std::shared_ptr<Counters> counters,
             Bytes head, std::uint64_t size);

  /// Returns the size that the file had when it was opened.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Fills `pieces`, which lie within `size()`. A complete read is counted before `done` is called.
  void read(Pieces pieces, FetchOptions options, Done done);
  /// Closes the file, and waits until the store has written what was read.
  void close() noexcept;
  /// Closes the file without waiting, and then calls `done`, which must not throw.
  void close(const std::function<void()>& done);

 private:
  /// Fills `rest`, the part of `staging` that the store lacks, and ends a read of `total` bytes.
  void read_origin(const std::shared_ptr<StagingBuffer>& staging, const Pieces& rest, std::uint64_t total,
                   FetchOptions options, Done done);
  /// Fills the parts of `missing` that lie in the file's first bytes, and returns the rest.
  [[nodiscard]] Pieces take_head(const Pieces& missing) const;

  std::shared_ptr<Origin> origin_;
  std::unique_ptr<Entry> entry_;
  std::shared_ptr<Counters> counters_;
  Bytes head_;
  std::uint64_t size_;
};

}  // namespace hepdeck
