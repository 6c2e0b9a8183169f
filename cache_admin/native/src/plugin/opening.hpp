// Opening a file for reading: at one of its replicas, with the route's store, or from the store alone.
#pragma once

#include "origins/replicas.hpp"
#include "read/cached_file.hpp"

namespace hepdeck {

struct OpenedFile {
  Status status;
  /// The file, or null after a failure. Without a usable store, it reads everything from the origin.
  std::shared_ptr<CachedFile> file = nullptr;
  std::shared_ptr<Replicas> replicas = nullptr;
  Identity identity = {};
};

/// Returns the replicas of a URL or an absolute path, with those that a claim adds.
std::shared_ptr<Replicas> replicas_of(const std::string& location, const Route& route, const OpenOptions& options = {});

/// `then` runs on one of XrdCl's threads.
void open_for_reading(const std::string& location, const Route& route, const OpenOptions& options,
                      std::function<void(const OpenedFile&)> then);

}  // namespace hepdeck
