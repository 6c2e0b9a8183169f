#include "xrdcl/route.hpp"

#include <cstdlib>

#include "journal/journal.hpp"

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
  return route;
}

}  // namespace hepdeck
