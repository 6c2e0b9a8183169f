// Write-behind: uploading an open file's new bytes to the bucket in the background.
#pragma once

#include <condition_variable>
#include <deque>

#include "bucket/pack_catalog.hpp"
#include "bucket/write/write_buffer.hpp"

namespace hepdeck::bucket {

/// How long a Close, or the end of the process, waits for a store that still makes progress.
constexpr std::chrono::seconds kLongestClose{60};

/// Any thread may call this class, and only `wait_until` and `shorten_backlog` block. An instance outlives its file for
/// as long as it has work.
class WriteBehind : public std::enable_shared_from_this<WriteBehind> {
 public:
  explicit WriteBehind(std::shared_ptr<PackCatalog> catalog) : catalog_(std::move(catalog)) {}

  /// Adds an instance to `all()`, so that it is finished before the process ends.
  static void track(const std::shared_ptr<WriteBehind>& write_behind);
  /// Returns this process's tracked instances that still exist.
  static std::vector<std::shared_ptr<WriteBehind>> all();
  /// Waits for uploads while the process's backlog is long. Returns false if it is still long after `timeout`.
  static bool shorten_backlog(Clock::duration timeout);

  [[nodiscard]] const PackCatalog& catalog() const { return *catalog_; }
  void add(const Pieces& fetched);
  /// Fills the parts of `wanted` that are still in memory, and returns the rest.
  Pieces read(Pieces wanted) const;
  /// Records that the file was read from the bucket. Only the first call counts.
  void record_hit();

  /// Returns how many bytes are not yet queued for upload.
  [[nodiscard]] std::uint64_t buffered_bytes() const;
  /// Queues the buffered bytes for upload.
  void flush();
  /// Uploads the buffered bytes, compacts the file's folder, and calls `done`, at the latest after kLongestClose.
  void finish(std::function<void()> done);
  void wait_until(Clock::time_point deadline);

 private:
  // These three are called with `mutex_` held.
  void seal();
  void start();
  void flush_when_idle(Clock::duration delay);

  void work();
  /// Returns false if `action` failed, or was skipped because the bucket is not writable.
  bool try_writing(const std::function<void()>& action);
  void write(const WriteBuffer& buffer);
  void count_hit();

  std::shared_ptr<PackCatalog> catalog_;

  mutable std::mutex mutex_;
  std::condition_variable finished_;
  WriteBuffer current_;
  /// The buffers that are queued for upload. The first is being written.
  std::deque<WriteBuffer> sealed_;
  Clock::time_point last_added_;
  std::vector<std::function<void()>> waiting_;
  bool timer_set_ = false;
  bool working_ = false;
  bool was_hit_ = false;
  bool hit_due_ = false;
  bool has_written_ = false;
  bool compaction_due_ = false;
};

}  // namespace hepdeck::bucket
