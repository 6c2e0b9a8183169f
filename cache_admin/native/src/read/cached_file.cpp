#include "read/cached_file.hpp"

#include <algorithm>
#include <atomic>

#include "read/catch_faults.hpp"
#include "read/read_ahead.hpp"

namespace hepdeck {
namespace {

class EmptyEntry final : public Entry {
 public:
  Pieces read(const Pieces& wanted) override { return wanted; }
  void add(const Pieces& /*fetched*/) override {}
  void close() override {}
};

// The asynchronous form of `catch_faults`: `then` gets the store's answer, or `fallback` if the store throws first. An
// exception from `then` itself is not the store's fault, and must not make `then` run twice.
template <typename... Answer>
void call_store(Counters& counters, const auto& action, const auto& then, Answer... fallback) {
  const auto answered = std::make_shared<std::atomic<bool>>(false);
  try {
    action([answered, then](Answer... answer) {
      *answered = true;
      then(answer...);
    });
  } catch (...) {
    if (*answered) throw;
    counters.add(Count::kFaults);
    then(fallback...);
  }
}

}  // namespace

std::shared_ptr<CachedFile> CachedFile::open(std::shared_ptr<Origin> origin, Store* store,
                                             const std::shared_ptr<Counters>& counters, const Identity& identity,
                                             Bytes head) {
  std::unique_ptr<Entry> entry;
  if (store != nullptr && identity.size > 0) catch_faults(*counters, [&] { entry = store->open(identity); });
  if (!entry) entry = std::make_unique<EmptyEntry>();
  return std::make_shared<CachedFile>(std::move(origin), std::move(entry), counters, std::move(head), identity.size);
}

CachedFile::CachedFile(std::shared_ptr<Origin> origin, std::unique_ptr<Entry> entry, std::shared_ptr<Counters> counters,
                       Bytes head, std::uint64_t size)
    : origin_(ReadAhead::wrap(std::move(origin), size, counters)),
      entry_(std::move(entry)),
      counters_(std::move(counters)),
      head_(std::move(head)),
      size_(size) {}

void CachedFile::read(Pieces pieces, FetchOptions options, Done done) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.data.empty(); });
  const std::uint64_t total = total_size(pieces);
  Pieces missing = std::move(pieces);
  catch_faults(*counters_, [&] { missing = entry_->read(missing); });

  const auto staging = std::make_shared<StagingBuffer>(std::move(missing));
  const auto resume = [self = shared_from_this(), staging, total, options, done = std::move(done)](const Pieces& rest) {
    self->read_origin(staging, rest, total, options, done);
  };
  if (staging->pieces().empty()) {
    resume({});
  } else {
    call_store<const Pieces&>(
        *counters_, [&](const auto& then) { entry_->fetch(staging->pieces(), then); }, resume, staging->pieces());
  }
}

void CachedFile::read_origin(const std::shared_ptr<StagingBuffer>& staging, const Pieces& rest, std::uint64_t total,
                             FetchOptions options, Done done) {
  const Pieces remote = take_head(rest);
  auto finish = [self = shared_from_this(), staging, rest, total, sent = staging->share_of(remote),
                 done = std::move(done)](const Outcome& outcome) {
    if (outcome.kind == Outcome::Kind::kComplete) {
      Counters& counters = *self->counters_;
      // Store before calling `done`, so that the next read finds these bytes.
      if (!rest.empty()) catch_faults(counters, [&] { self->entry_->add(rest); });
      staging->deliver();
      const std::uint64_t lacking = staging->share_of(rest);
      const std::uint64_t from_xcache = outcome.from_xcache ? sent : 0;
      counters.add(Count::kFromOrigin, lacking - from_xcache);
      counters.add(Count::kFromCache, total - lacking + from_xcache);
      counters.add(Count::kFromBucket, staging->share_of(staging->pieces()) - lacking);
      counters.add(Count::kFromXCache, from_xcache);
    }
    done(outcome);
  };
  if (remote.empty()) {
    finish({});
  } else {
    origin_->fetch(remote, options, std::move(finish));
  }
}

void CachedFile::close() noexcept {
  catch_faults(*counters_, [&] { entry_->close(); });
}

void CachedFile::close(const std::function<void()>& done) {
  call_store<>(
      *counters_, [&](const auto& then) { entry_->drain(then); },
      [self = shared_from_this(), done] {
        self->close();
        done();
      });
}

Pieces CachedFile::take_head(const Pieces& missing) const {
  Pieces rest;
  for (const Piece& piece : missing) {
    const std::uint64_t split = std::clamp<std::uint64_t>(head_.size(), piece.start, piece.stop());
    if (split > piece.start) {
      std::ranges::copy(ByteView(head_).subspan(piece.start, split - piece.start), piece.data.begin());
    }
    if (split < piece.stop()) rest.push_back(piece.part(split, piece.stop()));
  }
  return rest;
}

}  // namespace hepdeck
