// Opens a source, and joins it to the route's store.
#pragma once

#include "origins/source.hpp"
#include "read/cached_file.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck {

struct Joined {
  Status status;
  /// Null after a failure. Without a store that can be used, it reads all from the origin.
  std::shared_ptr<CachedFile> file = nullptr;
  std::uint64_t modified = 0;
};

/// `location` is the source's URL or absolute path.
void join(const std::shared_ptr<Source>& source, const std::string& location, const Route& route,
          std::function<void(const Joined&)> then);

}  // namespace hepdeck
