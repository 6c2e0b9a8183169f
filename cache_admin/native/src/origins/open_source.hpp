// Opening a source as a `CachedFile`, with the route's store.
#pragma once

#include "origins/source.hpp"
#include "read/cached_file.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck {

struct OpenedSource {
  Status status;
  /// The file, or null after a failure. Without a usable store, it reads everything from the origin.
  std::shared_ptr<CachedFile> file = nullptr;
  std::uint64_t modified = 0;
};

/// `location` is the source's URL or absolute path.
void open_source(const std::shared_ptr<Source>& source, const std::string& location, const Route& route,
                 std::function<void(const OpenedSource&)> then);

}  // namespace hepdeck
