// Writing one open file's new bytes to the bucket, behind its reads.
#pragma once

#include <condition_variable>
#include <deque>

#include "bucket/holding.hpp"
#include "bucket/shelf.hpp"

namespace hepdeck::bucket {

/// Any thread may call it, and only `wait_until` waits. It outlives its file for as long as it has work.
class Filler : public std::enable_shared_from_this<Filler> {
 public:
  explicit Filler(std::shared_ptr<Shelf> shelf) : shelf_(std::move(shelf)) {}

  [[nodiscard]] const Shelf& shelf() const { return *shelf_; }
  void add(const Pieces& fetched);
  /// Fills what it still has in memory of `wanted`, and returns the rest.
  Pieces read(Pieces wanted) const;
  /// The file was read from the bucket. Only the first call counts.
  void note_hit();

  /// The bytes that it has not begun to write.
  [[nodiscard]] std::uint64_t gathered() const;
  /// Begins to write them.
  void flush();
  /// The same, and then it tidies, and calls `done`, at the latest after kLongestClose.
  void finish(std::function<void()> done);
  void wait_until(Clock::time_point deadline);

 private:
  // These three are called with `mutex_` held.
  void seal();
  void start();
  void flush_when_idle(Clock::duration delay);

  void work();
  /// False if `action` failed or was not worth trying.
  bool try_writing(const std::function<void()>& action);
  void write(const Holding& holding);
  void count_hit();

  std::shared_ptr<Shelf> shelf_;

  mutable std::mutex mutex_;
  std::condition_variable finished_;
  Holding filling_;
  /// The first is being written.
  std::deque<Holding> sealed_;
  Clock::time_point last_added_;
  std::vector<std::function<void()>> waiting_;
  bool timer_set_ = false;
  bool working_ = false;
  bool was_hit_ = false;
  bool hit_due_ = false;
  bool has_written_ = false;
  bool tidying_due_ = false;
};

}  // namespace hepdeck::bucket
