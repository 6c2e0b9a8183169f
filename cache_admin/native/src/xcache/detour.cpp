#include "xcache/detour.hpp"

#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck::xcache {
namespace {

class EmptyEntry final : public Entry {
 public:
  Pieces read(const Pieces& wanted) override { return wanted; }
  void add(const Pieces& /*fetched*/) override {}
  void close() override {}
};

class EmptyStore final : public Store {
 public:
  std::unique_ptr<Entry> open(const Identity& /*identity*/) override { return std::make_unique<EmptyEntry>(); }
  void forget(const std::string& /*address*/) override {}
};

}  // namespace

std::shared_ptr<Detour> Detour::to(std::shared_ptr<Origin> direct, const std::string& url, const XrdCl::StatInfo& info,
                                   const Route& route) {
  Setup setup = Setup::from(route.settings);
  auto source = Source::of(url, setup);
  if (!source) return nullptr;
  Original original{.url = url, .size = info.GetSize(), .changed = Original::change_time(info), .head = {}};
  return std::make_shared<Detour>(std::move(direct), std::move(setup), std::move(*source), std::move(original),
                                  route.counters);
}

Detour::Detour(std::shared_ptr<Origin> direct, Setup setup, Source source, Original original,
               std::shared_ptr<Counters> counters)
    : direct_(std::move(direct)),
      setup_(std::move(setup)),
      source_(std::move(source)),
      original_(std::move(original)),
      counters_(std::move(counters)) {}

void Detour::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  std::unique_lock lock(mutex_);
  const State state = state_;
  if (state == State::kIdle) {
    copy_ = std::make_shared<Copy>(setup_, source_, original_, counters_);
    state_ = State::kOpening;
  }
  if (state_ == State::kOpening) {
    waiting_.emplace_back([this, pieces, options, done] { fetch(pieces, options, done); });
  }
  const auto copy = copy_;
  lock.unlock();

  if (state == State::kNew) {
    fetch_head(pieces.front(), options, std::move(done));
  } else if (state == State::kIdle) {
    copy->open([self = shared_from_this()](bool usable) { self->settle(usable); });
  } else if (state == State::kOpen) {
    fetch_through(*copy, pieces, options, std::move(done));
  } else if (state == State::kDirect) {
    fetch_direct(pieces, options, std::move(done));
  }
}

void Detour::fetch_head(const Piece& head, FetchOptions options, Done done) {
  fetch_direct({head}, options, [self = shared_from_this(), head, done = std::move(done)](const Outcome& outcome) {
    {
      const std::scoped_lock lock(self->mutex_);
      self->original_.head.assign(head.data.begin(), head.data.end());
      self->state_ = outcome.kind == Outcome::Kind::kComplete ? State::kIdle : State::kDirect;
    }
    done(outcome);
  });
}

void Detour::fetch_through(Copy& copy, const Pieces& pieces, FetchOptions options, Done done) {
  copy.fetch(pieces, options,
             [self = shared_from_this(), pieces, options, done = std::move(done)](Copy::Result result) {
               if (result == Copy::Result::kUnusable) {
                 self->settle(false);
                 self->fetch_direct(pieces, options, done);
               } else {
                 Outcome outcome;
                 outcome.from_xcache = result == Copy::Result::kHeld;
                 done(outcome);
               }
             });
}

void Detour::fetch_direct(const Pieces& pieces, FetchOptions options, Done done) {
  direct_->fetch(pieces, options, [done = std::move(done)](Outcome outcome) {
    if (outcome.kind == Outcome::Kind::kFailed) outcome.error = blame_origin(std::any_cast<Status>(outcome.error));
    done(outcome);
  });
}

void Detour::settle(bool usable) {
  std::unique_lock lock(mutex_);
  state_ = usable ? State::kOpen : State::kDirect;
  const auto unused = usable ? nullptr : std::move(copy_);
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& resume : waiting) resume();
}

std::shared_ptr<Store> empty_store() { return std::make_shared<EmptyStore>(); }

Status blame_origin(const Status& status) {
  // The message of a redirect is its URL.
  if (status.IsOK() || status.code == XrdCl::errRedirect) return status;
  return with_note(status, "at the origin, not the XCache");
}

}  // namespace hepdeck::xcache
