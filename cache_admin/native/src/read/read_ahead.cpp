#include "read/read_ahead.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

namespace hepdeck {
namespace {

constexpr std::uint64_t kMostHeld = std::uint64_t{64} << 20U;
// How far to read ahead, in reads of the size of the present one. This covers the round trips to a distant origin.
constexpr std::uint64_t kReadsAhead = 8;

struct OpenFiles {
  std::mutex mutex;
  std::multimap<std::uint64_t, std::weak_ptr<ReadAhead>> by_size;
};

// The registry is never destroyed, since XrdCl's threads may open files while the process exits.
OpenFiles& open_files() {
  static OpenFiles& files = *std::make_unique<OpenFiles>().release();
  return files;
}

}  // namespace

// One fetch that is made before the reader asks for its bytes.
class ReadAhead::Batch {
 public:
  Batch(std::uint64_t size, std::shared_ptr<Counters> counters)
      : memory(size), unused(size), counters_(std::move(counters)) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() {
    if (outcome_ && outcome_->kind == Outcome::Kind::kComplete) counters_->add(Count::kUnused, unused);
  }

  void end(const Outcome& outcome) {
    std::unique_lock lock(mutex_);
    outcome_ = outcome;
    const auto waiting = std::exchange(waiting_, {});
    lock.unlock();
    for (const Done& then : waiting) then(outcome);
  }

  void when_ended(Done then) {
    std::unique_lock lock(mutex_);
    if (!outcome_) {
      waiting_.push_back(std::move(then));
      return;
    }
    const Outcome outcome = *outcome_;
    lock.unlock();
    then(outcome);
  }

  Bytes memory;
  Pieces pieces;
  std::atomic<std::uint64_t> unused;

 private:
  std::shared_ptr<Counters> counters_;
  std::mutex mutex_;
  std::optional<Outcome> outcome_;
  std::vector<Done> waiting_;
};

// Reports when all parts of a fetch have ended.
class ReadAhead::Barrier {
 public:
  Barrier(std::size_t parts, Done done) : pending_(parts), done_(std::move(done)) {}

  void add(const Outcome& part) {
    std::unique_lock lock(mutex_);
    const bool from_xcache = outcome_.from_xcache && part.from_xcache;
    if (part.kind > outcome_.kind) outcome_ = part;
    outcome_.from_xcache = from_xcache;
    if (--pending_ > 0) return;
    lock.unlock();
    done_(outcome_);
  }

 private:
  std::mutex mutex_;
  std::size_t pending_;
  Done done_;
  Outcome outcome_{.kind = Outcome::Kind::kComplete, .error = {}, .from_xcache = true};
};

std::shared_ptr<ReadAhead> ReadAhead::wrap(std::shared_ptr<Origin> origin, std::uint64_t file_size,
                                           std::shared_ptr<Counters> counters) {
  auto made = std::make_shared<ReadAhead>(std::move(origin), std::move(counters));
  const std::scoped_lock lock(open_files().mutex);
  std::erase_if(open_files().by_size, [](const auto& file) { return file.second.expired(); });
  open_files().by_size.emplace(file_size, made);
  return made;
}

bool ReadAhead::announce(std::uint64_t file_size, std::span<const Basket> baskets) {
  std::vector<Basket> sorted(baskets.begin(), baskets.end());
  std::ranges::sort(sorted, {}, &Basket::start);
  std::map<std::uint64_t, Planned> plan;
  std::uint64_t reached = 0;
  for (const Basket& basket : sorted) {
    const bool fits = basket.start >= reached && basket.start < file_size && basket.size <= file_size - basket.start;
    if (!fits || basket.size == 0) continue;
    plan.emplace(basket.start, Planned{.basket = basket, .batch = nullptr, .data = {}});
    reached = basket.start + basket.size;
  }
  const std::scoped_lock lock(open_files().mutex);
  bool is_open = false;
  for (auto [each, last] = open_files().by_size.equal_range(file_size); each != last; ++each) {
    if (const auto file = each->second.lock()) {
      const std::scoped_lock own(file->mutex_);
      file->plan_ = plan;
      file->held_ = 0;
      is_open = true;
    }
  }
  return is_open;
}

ReadAhead::ReadAhead(std::shared_ptr<Origin> origin, std::shared_ptr<Counters> counters)
    : origin_(std::move(origin)), counters_(std::move(counters)) {}

void ReadAhead::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  const Split parts = split(pieces);
  // This call counts as one part itself, since the reader may close the file as soon as it has its bytes.
  const auto barrier = std::make_shared<Barrier>(parts.ahead.size() + 2, std::move(done));
  const Outcome nothing{.kind = Outcome::Kind::kComplete, .error = {}, .from_xcache = true};
  if (parts.direct.empty()) {
    barrier->add(nothing);
  } else {
    origin_->fetch(parts.direct, options, [barrier](const Outcome& outcome) { barrier->add(outcome); });
  }
  for (const auto& part : parts.ahead) {
    part.first.batch->when_ended([barrier, planned = part.first, piece = part.second](const Outcome& outcome) {
      if (outcome.kind == Outcome::Kind::kComplete) std::ranges::copy(planned.data, piece.data.begin());
      planned.batch->unused -= piece.data.size();
      barrier->add(outcome);
    });
  }
  for (std::uint64_t further = 1; further <= kReadsAhead * parts.steps.size(); ++further) {
    std::shared_ptr<Batch> batch;
    try {
      batch = batch_for(*parts.steps.rbegin() + further, parts.columns);
      if (batch) origin_->fetch(batch->pieces, options, [batch](const Outcome& outcome) { batch->end(outcome); });
    } catch (...) {
      // After a short outcome, the batch's reader goes to the origin by itself.
      if (batch) batch->end({.kind = Outcome::Kind::kShort, .error = {}});
    }
  }
  barrier->add(nothing);
}

ReadAhead::Split ReadAhead::split(const Pieces& pieces) {
  const std::scoped_lock lock(mutex_);
  Split parts;
  for (const Piece& piece : pieces) {
    std::uint64_t reached = piece.start;
    auto next = plan_.lower_bound(piece.start);
    for (; next != plan_.end() && next->first + next->second.basket.size <= piece.stop(); next = plan_.erase(next)) {
      const auto& [start, planned] = *next;
      parts.columns.insert(planned.basket.column);
      parts.steps.insert(planned.basket.step);
      if (!planned.batch) continue;
      if (reached < start) parts.direct.push_back(piece.part(reached, start));
      reached = start + planned.basket.size;
      parts.ahead.emplace_back(planned, piece.part(start, reached));
      held_ -= planned.basket.size;
    }
    if (reached < piece.stop()) parts.direct.push_back(piece.part(reached, piece.stop()));
  }
  return parts;
}

std::shared_ptr<ReadAhead::Batch> ReadAhead::batch_for(std::uint64_t step, const std::set<std::uint64_t>& columns) {
  const std::scoped_lock lock(mutex_);
  std::vector<Planned*> chosen;
  std::uint64_t size = 0;
  for (auto& [start, planned] : plan_) {
    if (planned.batch || planned.basket.step != step || !columns.contains(planned.basket.column)) continue;
    if (held_ + size + planned.basket.size > kMostHeld) break;
    chosen.push_back(&planned);
    size += planned.basket.size;
  }
  if (chosen.empty()) return nullptr;
  auto batch = std::make_shared<Batch>(size, counters_);
  batch->pieces.reserve(chosen.size());
  std::span<std::byte> room = batch->memory;
  for (Planned* planned : chosen) {
    planned->batch = batch;
    planned->data = room.first(planned->basket.size);
    room = room.subspan(planned->basket.size);
    Pieces& pieces = batch->pieces;
    if (!pieces.empty() && pieces.back().stop() == planned->basket.start) {
      pieces.back().data = {pieces.back().data.data(), pieces.back().data.size() + planned->data.size()};
    } else {
      pieces.push_back({.start = planned->basket.start, .data = planned->data});
    }
  }
  held_ += size;
  return batch;
}

}  // namespace hepdeck
