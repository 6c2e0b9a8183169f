#include "read/cached_file.hpp"

#include <algorithm>

#include "read/staging.hpp"

namespace hepdeck {
namespace {

// A cache is never a cause of failure: whatever a store throws is a fault, and the origin stands in.
template <typename Action>
void shielded(Counters& counters, const Action& action) noexcept {
  try {
    action();
  } catch (...) {
    counters.add(Count::kFaults);
  }
}

}  // namespace

void CachedFile::open(const std::shared_ptr<Origin>& origin, std::shared_ptr<Store> store,
                      std::shared_ptr<Counters> counters, Identity identity, Opened opened) {
  if (identity.size == 0) {
    opened(nullptr);
    return;
  }
  const auto head = std::make_shared<Bytes>(std::min(identity.size, kHeadSize));
  origin->fetch({{.start = 0, .data = *head}}, {},
                [origin, head, store = std::move(store), counters = std::move(counters), identity = std::move(identity),
                 opened = std::move(opened)](const Outcome& outcome) mutable {
                  std::shared_ptr<CachedFile> file;
                  if (outcome.kind == Outcome::Kind::kComplete) {
                    counters->add(Count::kChecked, head->size());
                    identity.head = hash128(*head);
                    shielded(*counters, [&] {
                      if (auto entry = store->open(identity)) {
                        file = std::make_shared<CachedFile>(origin, std::move(entry), counters, *head, identity.size);
                      }
                    });
                  }
                  opened(std::move(file));
                });
}

std::shared_ptr<CachedFile> CachedFile::open_unchecked(std::shared_ptr<Origin> origin, Store& store,
                                                       const std::shared_ptr<Counters>& counters,
                                                       const std::string& address) {
  std::shared_ptr<CachedFile> file;
  shielded(*counters, [&] {
    const auto identity = store.last_known(address);
    if (auto entry = identity ? store.open(*identity) : nullptr) {
      file = std::make_shared<CachedFile>(std::move(origin), std::move(entry), counters, Bytes(), identity->size);
      counters->add(Count::kUnchecked);
    }
  });
  return file;
}

CachedFile::CachedFile(std::shared_ptr<Origin> origin, std::unique_ptr<Entry> entry, std::shared_ptr<Counters> counters,
                       Bytes head, std::uint64_t size)
    : origin_(std::move(origin)),
      entry_(std::move(entry)),
      counters_(std::move(counters)),
      head_(std::move(head)),
      size_(size) {}

void CachedFile::read(Pieces pieces, FetchOptions options, Done done) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.data.empty(); });
  const std::uint64_t total = total_size(pieces);
  Pieces missing = std::move(pieces);
  shielded(*counters_, [&] { missing = entry_->read(missing); });

  const auto staging = std::make_shared<Staging>(std::move(missing));
  const Pieces remote = take_head(staging->pieces());
  auto finish = [self = shared_from_this(), total, staging, done = std::move(done)](const Outcome& outcome) {
    if (outcome.kind == Outcome::Kind::kComplete) {
      // Before `done`, so that the next read finds these bytes, in this process or another.
      if (!staging->pieces().empty()) shielded(*self->counters_, [&] { self->entry_->add(staging->pieces()); });
      const std::uint64_t fetched = staging->deliver();
      self->counters_->add(Count::kFromOrigin, fetched);
      self->counters_->add(Count::kFromCache, total - fetched);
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
  shielded(*counters_, [&] { entry_->close(); });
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
