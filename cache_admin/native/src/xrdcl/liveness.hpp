// Waiting for XRootD servers: for as long as they are alive, and no longer.
#pragma once

#include <XrdCl/XrdClURL.hh>

#include "xrdcl/wait.hpp"

namespace hepdeck {

/// Returns "host:port".
std::string name_of(const XrdCl::URL& server);

/// Watches a request to the server that has a file open.
std::shared_ptr<Wait> wait_for_server(const XrdCl::URL& server, const std::shared_ptr<Counters>& counters);
/// Watches a request that `origin` may redirect. XrdCl does not say where to, so all likely servers are probed.
std::shared_ptr<Wait> wait_for_origin(const XrdCl::URL& origin, const std::shared_ptr<Counters>& counters);
/// Notes that `origin` has redirected a request to `server`.
void note_redirect(const XrdCl::URL& origin, const XrdCl::URL& server);

}  // namespace hepdeck
