// Asking an origin for a file's state, with no store involved.
#pragma once

#include "read/identity.hpp"
#include "xrdcl/calls.hpp"
#include "xrdcl/route.hpp"

namespace hepdeck {

struct FileState {
  Status status;
  /// The identity's address and head are not set.
  Identity identity = {};
  /// The file's first bytes.
  Bytes head = {};
};

/// Returns the identity of an open XRootD file, without its head.
Identity identify(const std::string& address, const XrdCl::StatInfo& info, const XrdCl::File& file);

/// Returns the state of `location`, which is a root:// or http URL, or a path. This blocks, so it must not be called on
/// one of XrdCl's threads.
FileState state_of(const std::string& location, const Route& route);

}  // namespace hepdeck
