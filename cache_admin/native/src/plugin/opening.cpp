#include "plugin/opening.hpp"

#include "plugin/claims.hpp"
#include "read/address.hpp"
#include "read/catch_faults.hpp"
#include "xrdcl/outage.hpp"
#include "xrdcl/xrootd_origin.hpp"

namespace hepdeck {
namespace {

// In a URL such as https://host/download?token=..., the credential that the address leaves out also chooses the file.
// Offline, the cache would serve whichever of those files was read last.
bool names_one_file(std::string_view location) {
  const std::size_t question = location.find('?');
  return !is_http_url(location) || question == std::string_view::npos ||
         location.substr(0, question).ends_with(".root");
}

OpenedFile open_offline(const Status& failure, const std::string& location, const Route& route) {
  const auto address = address_of(location);
  if (!route.offline || !route.store || !address || !names_one_file(location)) return {.status = failure};
  std::optional<Identity> known;
  catch_faults(*route.counters, [&] { known = route.store->last_known(*address); });
  if (!known) return {.status = with_note(failure, "the origin is down, and this file is not cached")};
  route.counters->add(Count::kUnchecked);
  return {.status = {},
          .file = CachedFile::open(unreachable_origin(failure), route.store.get(), route.counters, *known, {}),
          .identity = *known};
}

}  // namespace

std::shared_ptr<Replicas> replicas_of(const std::string& location, const Route& route, const OpenOptions& options) {
  Claim terms = claim_on(location);
  terms.replicas.insert(terms.replicas.begin(), location);
  return std::make_shared<Replicas>(std::move(terms.replicas), route, options, terms.version);
}

void open_for_reading(const std::string& location, const Route& route, const OpenOptions& options,
                      std::function<void(const OpenedFile&)> then) {
  const auto replicas = replicas_of(location, route, options);
  Replicas::Opened take = [replicas, location, route, then = std::move(then)](const Replicas::Opening& opening) {
    OpenedFile opened{.status = opening.status, .replicas = replicas, .identity = opening.identity};
    if (opening.status.IsOK()) {
      Store* store = opening.identity.address.empty() || route.bypasses_store ? nullptr : route.store.get();
      opened.file = CachedFile::open(replicas, store, route.counters, opening.identity, opening.head);
    } else if (opening.is_outage) {
      opened = open_offline(opening.status, location, route);
    }
    const bool is_as_claimed = !opened.status.IsOK() || settle_version(location, opened.identity.fingerprint);
    then(is_as_claimed ? opened : OpenedFile{.status = changed_while_read()});
  };
  if (auto checked = claim_on(location).checked) {
    replicas->open_as_checked(*std::move(checked), std::move(take));
  } else {
    replicas->open(std::move(take));
  }
}

}  // namespace hepdeck
