#include "bucket/write/write_behind.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "bucket/format/layout.hpp"
#include "bucket/thread_pools.hpp"
#include "bucket/write/backlog.hpp"
#include "bucket/write/pack_writer.hpp"

namespace hepdeck::bucket {
namespace {

// A buffer of this size is uploaded. It is large enough to make few objects, and small enough that a Close has little
// left to wait for.
constexpr std::uint64_t kUploadSize = 16UL << 20;
// An idle buffer is uploaded too, since some programs never close their files.
constexpr std::chrono::seconds kLongestIdle{5};

// Wraps `done`, so that it runs only for the first call of any copy of the result.
std::function<void()> only_once(std::function<void()> done) {
  struct State {
    std::atomic<bool> called;
    std::function<void()> done;
  };
  return [state = std::make_shared<State>(false, std::move(done))] {
    if (!state->called.exchange(true)) std::exchange(state->done, nullptr)();
  };
}

struct Registry {
  std::mutex mutex;
  std::vector<std::weak_ptr<WriteBehind>> instances;
};

void finish_all() {
  Backlog::current().close();
  try {
    const auto deadline = Clock::now() + kLongestClose;
    const auto instances = WriteBehind::all();
    for (const auto& write_behind : instances) write_behind->finish([] {});
    for (const auto& write_behind : instances) write_behind->wait_until(deadline);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the bytes are lost to the cache, and the exit goes on
  }
}

// This must be called after the first HTTP request, so that the handler runs before the one that stops the client.
void finish_all_at_exit() {
  static std::atomic<bool> registered = false;
  if (!registered.exchange(true)) std::ignore = std::atexit(finish_all);
}

}  // namespace

void WriteBehind::track(const std::shared_ptr<WriteBehind>& write_behind) {
  auto& registry = per_process<Registry>();
  const std::scoped_lock lock(registry.mutex);
  std::erase_if(registry.instances, [](const auto& known) { return known.expired(); });
  registry.instances.push_back(write_behind);
}

std::vector<std::shared_ptr<WriteBehind>> WriteBehind::all() {
  auto& registry = per_process<Registry>();
  const std::scoped_lock lock(registry.mutex);
  std::vector<std::shared_ptr<WriteBehind>> alive;
  for (const auto& known : registry.instances) {
    if (auto write_behind = known.lock()) alive.push_back(std::move(write_behind));
  }
  return alive;
}

bool WriteBehind::shorten_backlog(Clock::duration timeout) {
  Backlog& backlog = Backlog::current();
  if (!backlog.is_long()) return true;
  // Many open files may each have buffered too little to have begun an upload.
  const auto instances = all();
  std::uint64_t buffered = 0;
  for (const auto& write_behind : instances) buffered += write_behind->buffered_bytes();
  if (buffered > kLongBacklog / 2) std::ranges::for_each(instances, &WriteBehind::flush);
  return backlog.wait_until_short(timeout);
}

void WriteBehind::add(const Pieces& fetched) {
  if (catalog_->asked().unchecked) return;
  const Connection& connection = catalog_->connection();
  if (!connection.is_writable()) {
    connection.counters().add(Count::kFaults);
    return;
  }
  Backlog& backlog = Backlog::current();
  const std::scoped_lock lock(mutex_);
  last_added_ = Clock::now();
  flush_when_idle(kLongestIdle);
  for (const Piece& piece : fetched) {
    for (std::uint64_t at = piece.start; at < piece.stop();) {
      const std::uint64_t before = current_.size();
      const Piece part = piece.part(at, std::min(piece.stop(), at + (kMaxPackPayload - before)));
      finish_all_at_exit();
      if (!backlog.reserve(part.data.size())) {
        connection.counters().add(Count::kFaults);
        return;
      }
      current_.add(part);
      backlog.release(part.data.size() - (current_.size() - before));
      if (current_.size() == kMaxPackPayload || current_.ranges().size() >= kMaxPackExtents) seal();
      at = part.stop();
    }
  }
  if (current_.size() >= kUploadSize) seal();
}

Pieces WriteBehind::read(Pieces wanted) const {
  const std::scoped_lock lock(mutex_);
  for (const WriteBuffer& buffer : sealed_) wanted = buffer.read(wanted);
  return current_.read(wanted);
}

void WriteBehind::record_hit() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(was_hit_, true)) return;
  hit_due_ = true;
  start();
}

std::uint64_t WriteBehind::buffered_bytes() const {
  const std::scoped_lock lock(mutex_);
  return current_.size();
}

void WriteBehind::flush() {
  const std::scoped_lock lock(mutex_);
  seal();
}

void WriteBehind::finish(std::function<void()> done) {
  std::unique_lock lock(mutex_);
  seal();
  compaction_due_ = has_written_ || !sealed_.empty() || (catalog_->has_damage() && !catalog_->asked().unchecked);
  if (compaction_due_) start();
  if (!working_) {
    lock.unlock();
    done();
    return;
  }
  const auto once = only_once(std::move(done));
  waiting_.reserve(waiting_.size() + 1);
  thread_pools().readers.run(once, kLongestClose);
  waiting_.push_back(once);
}

void WriteBehind::wait_until(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  finished_.wait_until(lock, deadline, [&] { return !working_; });
}

void WriteBehind::seal() {
  if (current_.size() == 0) return;
  sealed_.push_back(std::exchange(current_, {}));
  start();
}

void WriteBehind::start() {
  if (working_) return;
  thread_pools().writers.run([self = shared_from_this()] { self->work(); });
  working_ = true;
}

void WriteBehind::flush_when_idle(Clock::duration delay) {
  if (timer_set_) return;
  const auto check = [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    const std::scoped_lock lock(self->mutex_);
    self->timer_set_ = false;
    const auto left = self->last_added_ + kLongestIdle - Clock::now();
    left > Clock::duration::zero() ? self->flush_when_idle(left) : self->seal();
  };
  thread_pools().writers.run(check, delay);
  timer_set_ = true;
}

void WriteBehind::work() {
  std::unique_lock lock(mutex_);
  const auto unlocked = [&](const std::function<void()>& action) {
    lock.unlock();
    const bool succeeded = try_writing(action);
    lock.lock();
    return succeeded;
  };
  for (;;) {
    if (!sealed_.empty()) {
      // A deque's elements stay where they are while others are added.
      const WriteBuffer& buffer = sealed_.front();
      if (unlocked([&] { write(buffer); })) {
        has_written_ = true;
      } else {
        catalog_->connection().counters().add(Count::kFaults);
      }
      Backlog::current().release(buffer.size());
      sealed_.pop_front();
    } else if (std::exchange(hit_due_, false)) {
      // A failure here is not a fault: a user with read-only access to a warm cache has had all their reads served.
      unlocked([&] { count_hit(); });
    } else if (std::exchange(compaction_due_, false)) {
      has_written_ = false;
      unlocked([&] { catalog_->compact_folder(); });
    } else {
      break;
    }
  }
  working_ = false;
  const auto waiting = std::exchange(waiting_, {});
  finished_.notify_all();
  lock.unlock();
  for (const auto& done : waiting) done();
}

bool WriteBehind::try_writing(const std::function<void()>& action) {
  const auto started = Clock::now();
  try {
    if (!catalog_->connection().is_writable()) return false;
    action();
    return true;
  } catch (...) {
    catalog_->connection().pause_writing(Clock::now() - started);
    return false;
  }
}

void WriteBehind::write(const WriteBuffer& buffer) {
  const Connection& connection = catalog_->connection();
  catalog_->add(PackWriter(connection.objects(), connection.limits()).store(catalog_->identity(), buffer));
  catalog_->record_marks();
}

void WriteBehind::count_hit() {
  ObjectStore& objects = catalog_->connection().objects();
  const std::string key = hits_key(folder_of(catalog_->identity().address));
  const auto metadata = objects.get({metadata_slice(kControlKey), metadata_slice(key)});
  // This throws if the cache has a newer format.
  decode_limits(metadata[0]);
  catalog_->record_marks();
  objects.put(key, encode_hits(decode_hits(metadata[1]) + 1));
}

}  // namespace hepdeck::bucket
