// What state a file is in at its origin, with no store involved.
#pragma once

#include "read/identity.hpp"
#include "xrdcl/calls.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck {

struct FileState {
  Status status;
  /// Without address and head.
  Identity identity = {};
  /// The first bytes.
  Bytes head = {};
};

/// Of an open XRootD file, without its head.
Identity identify(const std::string& address, const XrdCl::StatInfo& info, const XrdCl::File& file);

/// Waits for the origin, so it must not be called on one of XrdCl's threads. `location` is a root:// or http URL, or
/// a path.
FileState state_of(const std::string& location, const Route& route);

}  // namespace hepdeck
