#include "origins/replicas.hpp"

#include <algorithm>
#include <sstream>

#include "content/sample.hpp"
#include "origins/http_source.hpp"
#include "origins/mount_source.hpp"
#include "read/address.hpp"
#include "read/catch_faults.hpp"
#include "xrdcl/liveness.hpp"
#include "xrdcl/outage.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

constexpr int kMostFailures = 6;

std::string server_in(const std::string& location) {
  if (is_xrootd_url(location)) return name_of(location);
  if (!is_http_url(location)) return location;
  const std::string server = server_of(as_requested(location));
  return server.substr(server.find("://") + 3);
}

// cmsd knows servers by their hosts alone. Another parameter would break the signature of an HTTP query.
std::string passing_over(const std::string& location, const std::set<std::string>& tried) {
  const bool has_query = location.find('?') != std::string::npos;
  const bool takes_parameters = is_xrootd_url(location) || (is_http_url(location) && !has_query);
  if (tried.empty() || !takes_parameters) return location;
  std::string hosts;
  for (const std::string& server : tried) hosts += ',' + server.substr(0, server.rfind(':'));
  return location + (has_query ? "&tried=" : "?tried=") + hosts.substr(1);
}

std::shared_ptr<Source> source_at(const std::string& location, const Route& route, const OpenOptions& options) {
  if (is_xrootd_url(location)) return std::make_shared<XrootdSource>(location, route, options);
  if (is_http_url(location)) return std::make_shared<HttpSource>(location, route.counters);
  return std::make_shared<MountSource>(path_of(location).value_or(location));
}

}  // namespace

struct Replicas::Search {
  std::deque<Candidate> candidates;
  bool may_stay_on_tape = false;
  Opened opened;
  /// The first failure, with the others in its message.
  Status failure;
  bool is_outage = true;
};

Replicas::Replicas(std::vector<std::string> locations, Route route, OpenOptions options, Digest version)
    : locations_(std::move(locations)),
      route_(std::move(route)),
      options_(std::move(options)),
      version_(version),
      address_(address_of(locations_.front()).value_or("")) {}

// A server that is suspected of a corrupt copy comes last.
std::deque<Replicas::Candidate> Replicas::candidates() const {
  std::set<std::string> suspects;
  std::istringstream list(route_.settings["HEPDECK_SUSPECTS"]);
  for (std::string server; std::getline(list, server);) suspects.insert(server);
  std::deque<Candidate> found;
  for (const std::string& location : locations_) {
    if (!suspects.contains(server_in(location))) found.push_back({location, suspects});
  }
  for (const std::string& location : locations_) {
    if (!suspects.empty()) found.push_back({location, {}});
  }
  return found;
}

void Replicas::open(Opened opened) {
  try_next(std::make_shared<Search>(candidates(), route_.store && !address_.empty(), std::move(opened)));
}

void Replicas::open_as_checked(Opening checked, Opened opened) {
  Identity& identity = checked.identity;
  identity.address = address_;
  std::optional<Identity> known;
  if (route_.store && !address_.empty() && !route_.bypasses_store && !route_.reads_through_xcache) {
    catch_faults(*route_.counters, [&] { known = route_.store->last_known(address_); });
  }
  const bool is_cached =
      known && known->size == identity.size && (known->head == identity.fingerprint || known->head == identity.head);
  if (!is_cached || !is_expected(identity)) {
    open(std::move(opened));
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    first_ = identity;
  }
  post([checked = std::move(checked), opened = std::move(opened)] { opened(checked); });
}

void Replicas::try_next(const SharedSearch& search) {
  if (search->candidates.empty()) {
    search->opened({.status = search->failure, .is_outage = search->is_outage});
    return;
  }
  const Candidate candidate = std::move(search->candidates.front());
  search->candidates.pop_front();
  const auto known = std::make_shared<std::optional<Identity>>();
  OpenOptions options = options_;
  options.is_cached = [route = route_, address = address_, known,
                       may = search->may_stay_on_tape](const Identity& on_tape) {
    if (may) catch_faults(*route.counters, [&] { *known = route.store->last_known(address); });
    return *known && (*known)->size == on_tape.size && (*known)->seen == on_tape.modified;
  };
  const Copy copy{candidate, source_at(passing_over(candidate.location, candidate.tried), route_, options)};
  copy.source->open([self = shared_from_this(), search, copy, known](const Source::Opening& opening) {
    if (!opening.status.IsOK()) {
      self->reject(search, copy, opening.status, opening.is_outage);
    } else if (opening.is_on_tape && *known) {
      self->accept(search, {}, {.status = {}, .identity = **known, .is_on_tape = true});
    } else {
      self->take_sample(search, copy, opening);
    }
  });
}

void Replicas::take_sample(const SharedSearch& search, const Copy& copy, const Source::Opening& opening) {
  Identity identity = opening.identity;
  identity.address = address_;
  // Two locations on one server are two copies.
  if (copy.candidate.location != locations_.front()) {
    identity.server = hash64(bytes_of(address_of(copy.candidate.location).value_or("")), identity.server);
  }
  if (identity.size == 0) {
    accept(search, copy, {.status = {}, .identity = identity});
    return;
  }
  if (route_.keeps_anything && !identity.has_moving_times) wait_until_settled(identity);
  const auto sample = std::make_shared<Sample>(identity.size, opening.has_ranges);
  const Pieces pieces = sample->pieces();
  copy.source->fetch(pieces, {.timeout = static_cast<std::uint32_t>(options_.timeout)},
                     [self = shared_from_this(), search, copy, sample, identity,
                      size = total_size(pieces)](const Outcome& outcome) mutable {
                       if (outcome.kind != Outcome::Kind::kComplete) {
                         self->reject(search, copy, status_of(outcome));
                         return;
                       }
                       self->route_.counters->add(Count::kChecked, size);
                       sample->describe(identity);
                       if (identity.has_uuid && identity.has_moving_times) identity.modified = identity.stamp = 0;
                       self->accept(search, copy, {.status = {}, .identity = identity, .head = sample->head()});
                     });
}

bool Replicas::is_expected(const Identity& identity) const {
  const std::scoped_lock lock(mutex_);
  const auto has_version = [&](Digest version) { return version == Digest{} || version == identity.fingerprint; };
  if (identity.unchecked) return true;
  if (!first_) return has_version(version_);
  if (!first_->unchecked) return first_->same_version(identity);
  return first_->size == identity.size && (first_->head == identity.fingerprint || first_->head == identity.head);
}

void Replicas::accept(const SharedSearch& search, const Copy& copy, const Opening& opening) {
  if (!is_expected(opening.identity)) {
    reject(search, copy, with_note(changed_while_read(), "or this replica is of another version"));
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    current_ = copy;
    if (!first_) first_ = opening.identity;
  }
  const std::string redirected = copy.source ? copy.source->redirected_to() : "";
  if (copy.source && (!redirected.empty() || locations_.size() > 1)) {
    route_.counters->note(Note::kReplica, redirected.empty() ? server_in(copy.candidate.location) : redirected);
  }
  search->opened(opening);
}

void Replicas::reject(const SharedSearch& search, const Copy& copy, const Status& status, bool is_outage) {
  Candidate again = copy.candidate;
  const std::string redirected = copy.source->redirected_to();
  const std::string server = redirected.empty() ? server_in(again.location) : redirected;
  const bool has_others = !redirected.empty() && again.tried.insert(redirected).second;
  if (has_others && std::cmp_less(again.tried.size(), kMostFailures)) search->candidates.push_front(again);
  search->is_outage = search->is_outage && is_outage;
  if (search->failure.IsOK()) {
    search->failure = redirected.empty() ? status : with_note(status, "at " + server);
  } else {
    search->failure = with_note(search->failure, server + ": " + describe(status));
  }
  try_next(search);
}

void Replicas::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  std::unique_lock lock(mutex_);
  const auto source = current_.source;
  lock.unlock();
  const auto again = [self = shared_from_this(), pieces, options, done](const Status& status) {
    status.IsOK() ? self->fetch(pieces, options, done) : done(outcome_of(status));
  };
  if (!source) {
    replace(source, {}, again);
    return;
  }
  source->fetch(pieces, options, [self = shared_from_this(), source, again, done](const Outcome& outcome) {
    if (outcome.kind == Outcome::Kind::kComplete) {
      std::unique_lock held(self->mutex_);
      self->failures_ = 0;
      held.unlock();
      done(outcome);
    } else {
      self->replace(source, status_of(outcome), again);
    }
  });
}

void Replicas::replace(const std::shared_ptr<Source>& failed, const Status& failure,
                       std::function<void(const Status&)> then) {
  std::unique_lock lock(mutex_);
  if (current_.source != failed) {
    lock.unlock();
    then({});
    return;
  }
  waiting_.push_back(std::move(then));
  if (waiting_.size() > 1) return;
  const Copy copy = current_;
  const int failures = ++failures_;
  lock.unlock();

  const auto search =
      std::make_shared<Search>(candidates(), false, [self = shared_from_this()](const Opening& opening) {
        std::unique_lock held(self->mutex_);
        const auto waiting = std::exchange(self->waiting_, {});
        held.unlock();
        for (const auto& resume : waiting) resume(opening.status);
      });
  if (!failed) {
    try_next(search);
    return;
  }
  // The failed copy's location goes last, and a lost connection gets one more try, since idle ones are often cut.
  const auto is_failed = [&](const Candidate& each) { return each.location == copy.candidate.location; };
  std::erase_if(search->candidates, is_failed);
  if (failures > kMostFailures) search->candidates.clear();
  if (is_lost_connection(failure) && failures == 1 && failed->xrootd_file()) {
    search->candidates.push_back(copy.candidate);
  }
  reject(search, copy, failure);
}

std::shared_ptr<XrdCl::File> Replicas::xrootd_file() const {
  const std::scoped_lock lock(mutex_);
  return current_.source ? current_.source->xrootd_file() : nullptr;
}

}  // namespace hepdeck
