#include "bucket/shelf.hpp"

#include <algorithm>
#include <utility>

#include "bucket/layout.hpp"
#include "bucket/tidying.hpp"

namespace hepdeck::bucket {
namespace {
// To look for what others have added at every miss would put a round trip before each read of a cold file.
constexpr std::chrono::seconds kListingLife{2};
}  // namespace

Shelf::Shelf(std::shared_ptr<Link> link, Identity identity)
    : link_(std::move(link)), identity_(std::move(identity)), folder_(folder_of(identity_.address)) {}

bool Shelf::may_hold(const Pieces& wanted) const {
  {
    const std::scoped_lock lock(mutex_);
    if (!listed_ || Clock::now() - *listed_ > kListingLife) return true;
  }
  return holds_any(matching(), wanted);
}

Reading Shelf::read(const Pieces& wanted) {
  const auto started = Clock::now();
  Reading reading = read_packs(link_->objects(), matching(), wanted);
  // A pack that has gone may have been merged into another, and that one in its turn.
  for (int look = 0; !reading.rest.empty() && (look == 0 || (reading.outdated && look < 3)); ++look) {
    refresh(reading.outdated ? Clock::now() : started - kListingLife);
    Packs packs = matching();
    std::erase_if(packs, [&](const SharedPack& pack) { return reading.damaged.contains(pack->key); });
    Reading next = read_packs(link_->objects(), packs, reading.rest);
    next.damaged.merge(reading.damaged);
    next.bytes_moved += reading.bytes_moved;
    reading = std::move(next);
  }
  link_->counters().add(Count::kFaults, reading.damaged.size());
  const std::scoped_lock lock(mutex_);
  damaged_.insert(reading.damaged.begin(), reading.damaged.end());
  return reading;
}

void Shelf::add(const Packs& packs) {
  // A listing that began before they were written would drop them again.
  const std::scoped_lock lock(refreshing_, mutex_);
  known_.packs.insert(known_.packs.begin(), packs.begin(), packs.end());
}

bool Shelf::has_damage() const {
  const std::scoped_lock lock(mutex_);
  return !damaged_.empty();
}

void Shelf::put_in_order() {
  refresh(Clock::now());
  std::unique_lock lock(mutex_);
  const Folder folder = known_;
  const std::set<std::string> damaged = std::exchange(damaged_, {});
  const std::vector<std::string> stale = std::exchange(stale_, {});
  lock.unlock();
  Intake intake(link_->objects(), link_->terms());
  Tidying plan = plan_tidying(folder.matching(identity_), damaged, intake.capacity());
  plan.needless.insert(plan.needless.end(), stale.begin(), stale.end());
  for (const Listed& pack : folder.broken) plan.needless.push_back(pack.key);
  tidy(link_->objects(), intake, identity_, plan);
}

void Shelf::refresh(Clock::time_point asked) {
  const auto queued = Clock::now();
  const std::scoped_lock refreshing(refreshing_);
  if (listed_ && *listed_ >= asked) return;
  // Else the reads that queue here would sit out the timeout one after the other.
  if (failed_ > queued) throw StoreDown("it has just failed");
  const auto started = Clock::now();
  Folder folder;
  try {
    folder = Folder::look(link_->objects(), folder_, known_.packs);
  } catch (const StoreError&) {
    failed_ = Clock::now();
    throw;
  }
  const std::scoped_lock lock(mutex_);
  for (const Listed& pack : folder.broken) {
    if (damaged_.insert(pack.key).second) link_->counters().add(Count::kFaults);
  }
  for (const SharedPack& pack : folder.packs) {
    // Only at first, when the origin has just been asked. Later on, this reader may be the one that is out of date.
    if (!listed_ && !pack->identity.same_content(identity_)) stale_.push_back(pack->key);
  }
  known_ = std::move(folder);
  listed_ = started;
}

Packs Shelf::matching() const {
  const std::scoped_lock lock(mutex_);
  Packs packs = known_.matching(identity_);
  std::ranges::stable_partition(packs, [&](const SharedPack& pack) { return !damaged_.contains(pack->key); });
  return packs;
}

}  // namespace hepdeck::bucket
