#include "bucket/filler.hpp"

#include <utility>

#include "bucket/background.hpp"
#include "bucket/backlog.hpp"
#include "bucket/intake.hpp"
#include "bucket/layout.hpp"

namespace hepdeck::bucket {
namespace {

// Large enough for few objects, and small enough that a Close has little left to wait for.
constexpr std::uint64_t kWorthWriting = 16UL << 20;
// Some programs never close their files.
constexpr std::chrono::seconds kLongestIdle{5};

// Of all its copies, only the first that is called calls `done`.
std::function<void()> only_once(std::function<void()> done) {
  struct State {
    std::atomic<bool> called;
    std::function<void()> done;
  };
  return [state = std::make_shared<State>(false, std::move(done))] {
    if (!state->called.exchange(true)) std::exchange(state->done, nullptr)();
  };
}

}  // namespace

void Filler::add(const Pieces& fetched) {
  if (shelf_->identity().unchecked) return;
  const Link& link = shelf_->link();
  if (!link.is_writable()) {
    link.counters().add(Count::kFaults);
    return;
  }
  Backlog& backlog = Backlog::current();
  const std::scoped_lock lock(mutex_);
  last_added_ = Clock::now();
  flush_when_idle(kLongestIdle);
  for (const Piece& piece : fetched) {
    for (std::uint64_t at = piece.start; at < piece.stop();) {
      const std::uint64_t before = filling_.size();
      const Piece part = piece.part(at, std::min(piece.stop(), at + (kMaxPackPayload - before)));
      if (!backlog.reserve(part.data.size())) {
        link.counters().add(Count::kFaults);
        return;
      }
      filling_.add(part);
      backlog.release(part.data.size() - (filling_.size() - before));
      if (filling_.size() == kMaxPackPayload || filling_.ranges().size() >= kMaxPackExtents) seal();
      at = part.stop();
    }
  }
  if (filling_.size() >= kWorthWriting) seal();
}

Pieces Filler::read(Pieces wanted) const {
  const std::scoped_lock lock(mutex_);
  for (const Holding& holding : sealed_) wanted = holding.read(wanted);
  return filling_.read(wanted);
}

void Filler::note_hit() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(was_hit_, true)) return;
  hit_due_ = true;
  start();
}

std::uint64_t Filler::gathered() const {
  const std::scoped_lock lock(mutex_);
  return filling_.size();
}

void Filler::flush() {
  const std::scoped_lock lock(mutex_);
  seal();
}

void Filler::finish(std::function<void()> done) {
  std::unique_lock lock(mutex_);
  seal();
  tidying_due_ = has_written_ || !sealed_.empty() || (shelf_->has_damage() && !shelf_->identity().unchecked);
  if (tidying_due_) start();
  if (!working_) {
    lock.unlock();
    done();
    return;
  }
  const auto once = only_once(std::move(done));
  waiting_.reserve(waiting_.size() + 1);
  pools().readers.run(once, kLongestClose);
  waiting_.push_back(once);
}

void Filler::wait_until(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  finished_.wait_until(lock, deadline, [&] { return !working_; });
}

void Filler::seal() {
  if (filling_.size() == 0) return;
  sealed_.push_back(std::exchange(filling_, {}));
  start();
}

void Filler::start() {
  if (working_) return;
  pools().writers.run([self = shared_from_this()] { self->work(); });
  working_ = true;
}

void Filler::flush_when_idle(Clock::duration delay) {
  if (timer_set_) return;
  const auto check = [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    const std::scoped_lock lock(self->mutex_);
    self->timer_set_ = false;
    const auto left = self->last_added_ + kLongestIdle - Clock::now();
    left > Clock::duration::zero() ? self->flush_when_idle(left) : self->seal();
  };
  pools().writers.run(check, delay);
  timer_set_ = true;
}

void Filler::work() {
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
      const Holding& holding = sealed_.front();
      if (unlocked([&] { write(holding); })) {
        has_written_ = true;
      } else {
        shelf_->link().counters().add(Count::kFaults);
      }
      Backlog::current().release(holding.size());
      sealed_.pop_front();
    } else if (std::exchange(hit_due_, false)) {
      // No fault if it fails: one who may only read a warm cache has all that they came for.
      unlocked([&] { count_hit(); });
    } else if (std::exchange(tidying_due_, false)) {
      has_written_ = false;
      unlocked([&] { shelf_->put_in_order(); });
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

bool Filler::try_writing(const std::function<void()>& action) {
  const auto started = Clock::now();
  try {
    if (!shelf_->link().is_writable()) return false;
    action();
    return true;
  } catch (...) {
    shelf_->link().pause_writing(Clock::now() - started);
    return false;
  }
}

void Filler::write(const Holding& holding) {
  const Link& link = shelf_->link();
  shelf_->add(Intake(link.objects(), link.terms()).store(shelf_->identity(), holding));
}

void Filler::count_hit() {
  Objects& objects = shelf_->link().objects();
  const std::string key = hits_key(shelf_->folder());
  const auto notes = objects.get({whole_note(kControlKey), whole_note(key)});
  // It throws for a newer format.
  decode_terms(notes[0]);
  objects.put(key, encode_hits(decode_hits(notes[1]) + 1));
}

}  // namespace hepdeck::bucket
