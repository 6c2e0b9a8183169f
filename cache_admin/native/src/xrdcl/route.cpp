#include "xrdcl/route.hpp"

#include <cstdlib>

#include "bucket/bucket.hpp"
#include "journal/journal.hpp"
#include "read/layered_store.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

Route make_route(const Settings& settings) {
  Route route{.store = nullptr,
              .counters = std::make_shared<Counters>(settings["HEPDECK_COUNTERS"]),
              .settings = settings,
              .offline = !settings["HEPDECK_OFFLINE"].empty()};
  if (settings.has_tier("journal")) {
    const std::uint64_t limit = std::strtoull(settings["HEPDECK_JOURNAL_LIMIT"].c_str(), nullptr, 10);
    route.store =
        std::make_shared<Journal>(settings["HEPDECK_JOURNAL"], route.counters, limit == 0 ? kDefaultLimit : limit);
  }
  if (settings.has_tier("bucket")) {
    const std::shared_ptr<Store> back = std::make_shared<bucket::Bucket>(settings, route.counters, post);
    route.store = route.store ? std::make_shared<LayeredStore>(route.store, back, route.counters) : back;
  }
  const std::string refetch = settings["HEPDECK_REFETCH"];
  route.reads_through_xcache = settings.has_tier("xcache") && refetch.empty();
  route.bypasses_store = refetch == "bypass";
  route.keeps_anything = route.store || route.reads_through_xcache;
  return route;
}

}  // namespace hepdeck
