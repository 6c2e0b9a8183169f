#include "bucket/pack_catalog.hpp"

#include <algorithm>
#include <utility>

#include "bucket/format/layout.hpp"
#include "bucket/links.hpp"
#include "bucket/write/compaction.hpp"

namespace hepdeck::bucket {
namespace {
// A listing is reused for this long. Listing at every miss would put a round trip before each read of a cold file.
constexpr std::chrono::seconds kListingLife{2};
}  // namespace

PackCatalog::PackCatalog(std::shared_ptr<Connection> connection, Identity identity)
    : connection_(std::move(connection)), asked_(std::move(identity)) {}

const Identity& PackCatalog::identity() {
  refresh({});
  return chosen_.identity;
}

void PackCatalog::record_marks() {
  const std::string folder = folder_of(identity().address);
  std::unique_lock lock(mutex_);
  const std::vector<std::string> marks = std::exchange(chosen_.marks, {});
  lock.unlock();
  add_marks(connection_->objects(), folder, marks);
}

bool PackCatalog::may_hold(const Pieces& wanted) const {
  {
    const std::scoped_lock lock(mutex_);
    if (!listed_ || Clock::now() - *listed_ > kListingLife) return true;
  }
  return holds_any(matching(), wanted);
}

ReadResult PackCatalog::read(const Pieces& wanted) {
  const auto started = Clock::now();
  ReadResult result = read_packs(connection_->objects(), matching(), wanted);
  // A pack that was removed may have been merged into another, which may have been merged in turn.
  for (int attempt = 0; !result.rest.empty() && (attempt == 0 || (result.outdated && attempt < 3)); ++attempt) {
    refresh(result.outdated ? Clock::now() : started - kListingLife);
    Packs packs = matching();
    std::erase_if(packs, [&](const SharedPack& pack) { return result.damaged.contains(pack->key); });
    ReadResult next = read_packs(connection_->objects(), packs, result.rest);
    next.damaged.merge(result.damaged);
    next.bytes_moved += result.bytes_moved;
    result = std::move(next);
  }
  connection_->counters().add(Count::kFaults, result.damaged.size());
  const std::scoped_lock lock(mutex_);
  damaged_.insert(result.damaged.begin(), result.damaged.end());
  return result;
}

void PackCatalog::add(const Packs& packs) {
  // Wait for a listing that is under way: it may predate these packs, and would drop them again.
  const std::scoped_lock lock(refreshing_, mutex_);
  known_.packs.insert(known_.packs.begin(), packs.begin(), packs.end());
}

bool PackCatalog::has_damage() const {
  const std::scoped_lock lock(mutex_);
  return !damaged_.empty();
}

void PackCatalog::compact_folder() {
  refresh(Clock::now());
  std::unique_lock lock(mutex_);
  const Folder folder = known_;
  const std::set<std::string> damaged = std::exchange(damaged_, {});
  const std::vector<std::string> stale = std::exchange(stale_, {});
  lock.unlock();
  PackWriter writer(connection_->objects(), connection_->limits());
  CompactionPlan plan = plan_compaction(folder.matching(chosen_.identity), damaged, writer.capacity());
  plan.redundant.insert(plan.redundant.end(), stale.begin(), stale.end());
  for (const ObjectInfo& pack : folder.broken) plan.redundant.push_back(pack.key);
  compact(connection_->objects(), writer, chosen_.identity, plan);
}

void PackCatalog::refresh(Clock::time_point asked) {
  const auto queued = Clock::now();
  const std::scoped_lock refreshing(refreshing_);
  if (listed_ && *listed_ >= asked) return;
  // Fail at once, or the reads that queue here would each wait for the whole timeout in turn.
  if (failed_ > queued) throw StoreDown("it has just failed");
  const auto started = Clock::now();
  Folder folder;
  try {
    if (listed_) {
      folder = Folder::load(connection_->objects(), folder_of(chosen_.identity.address), known_.packs);
    } else {
      BucketEntries entries(connection_->objects());
      ChosenEntry chosen = choose_entry(asked_, entries);
      folder = entries.folder(folder_of(chosen.identity.address));
      const std::scoped_lock lock(mutex_);
      chosen_ = std::move(chosen);
    }
  } catch (const StoreError&) {
    failed_ = Clock::now();
    throw;
  }
  const std::scoped_lock lock(mutex_);
  for (const ObjectInfo& pack : folder.broken) {
    if (damaged_.insert(pack.key).second) connection_->counters().add(Count::kFaults);
  }
  for (const SharedPack& pack : folder.packs) {
    // Packs are marked stale only at the first listing, when the origin has just been asked. Later on, this reader may
    // be the one that is out of date.
    if (!listed_ && !pack->identity.same_content(chosen_.identity)) stale_.push_back(pack->key);
  }
  known_ = std::move(folder);
  listed_ = started;
}

Packs PackCatalog::matching() const {
  const std::scoped_lock lock(mutex_);
  Packs packs = known_.matching(chosen_.identity);
  std::ranges::stable_partition(packs, [&](const SharedPack& pack) { return !damaged_.contains(pack->key); });
  return packs;
}

}  // namespace hepdeck::bucket
