#include "xcache/proxied_origin.hpp"

#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck::xcache {

std::shared_ptr<ProxiedOrigin> ProxiedOrigin::wrap(std::shared_ptr<Origin> direct, const std::string& url,
                                                   const OriginState& origin_state, const Route& route) {
  Config config = Config::from(route.settings);
  auto origin_location = OriginLocation::of(url, config);
  if (!origin_location) return nullptr;
  return std::make_shared<ProxiedOrigin>(std::move(direct), std::move(config), std::move(*origin_location),
                                         origin_state, route.counters);
}

ProxiedOrigin::ProxiedOrigin(std::shared_ptr<Origin> direct, Config config, OriginLocation origin_location,
                             OriginState origin_state, std::shared_ptr<Counters> counters)
    : direct_(std::move(direct)),
      config_(std::move(config)),
      origin_location_(std::move(origin_location)),
      origin_state_(std::move(origin_state)),
      counters_(std::move(counters)) {}

void ProxiedOrigin::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  std::unique_lock lock(mutex_);
  const State state = state_;
  if (state == State::kIdle) {
    copy_ = std::make_shared<CachedCopy>(config_, origin_location_, origin_state_, counters_);
    state_ = State::kOpening;
  }
  if (state_ == State::kOpening) {
    waiting_.emplace_back([this, pieces, options, done] { fetch(pieces, options, done); });
  }
  const auto copy = copy_;
  lock.unlock();

  if (state == State::kNew) {
    fetch_sample(pieces, options, std::move(done));
  } else if (state == State::kIdle) {
    copy->open([self = shared_from_this()](bool usable) { self->set_copy_usable(usable); });
  } else if (state == State::kOpen) {
    fetch_through(*copy, pieces, options, std::move(done));
  } else if (state == State::kDirect) {
    fetch_direct(pieces, options, std::move(done));
  }
}

void ProxiedOrigin::fetch_sample(const Pieces& pieces, FetchOptions options, Done done) {
  fetch_direct(pieces, options,
               [self = shared_from_this(), head = pieces.front(), done = std::move(done)](const Outcome& outcome) {
                 {
                   const std::scoped_lock lock(self->mutex_);
                   self->origin_state_.head.assign(head.data.begin(), head.data.end());
                   self->state_ = outcome.kind == Outcome::Kind::kComplete ? State::kIdle : State::kDirect;
                 }
                 done(outcome);
               });
}

void ProxiedOrigin::fetch_through(CachedCopy& copy, const Pieces& pieces, FetchOptions options, Done done) {
  copy.fetch(pieces, options,
             [self = shared_from_this(), pieces, options, done = std::move(done)](CachedCopy::Result result) {
               if (result == CachedCopy::Result::kUnusable) {
                 self->set_copy_usable(false);
                 self->fetch_direct(pieces, options, done);
               } else {
                 Outcome outcome;
                 outcome.from_xcache = result == CachedCopy::Result::kHeld;
                 done(outcome);
               }
             });
}

void ProxiedOrigin::fetch_direct(const Pieces& pieces, FetchOptions options, Done done) {
  direct_->fetch(pieces, options, [done = std::move(done)](Outcome outcome) {
    if (outcome.kind == Outcome::Kind::kFailed) {
      outcome.error = attribute_to_origin(std::any_cast<Status>(outcome.error));
    }
    done(outcome);
  });
}

void ProxiedOrigin::set_copy_usable(bool usable) {
  std::unique_lock lock(mutex_);
  state_ = usable ? State::kOpen : State::kDirect;
  const auto unused = usable ? nullptr : std::move(copy_);
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& resume : waiting) resume();
}

Status attribute_to_origin(const Status& status) {
  // The message of a redirect is its URL.
  if (status.IsOK() || status.code == XrdCl::errRedirect) return status;
  return with_note(status, "at the origin, not the XCache");
}

}  // namespace hepdeck::xcache
