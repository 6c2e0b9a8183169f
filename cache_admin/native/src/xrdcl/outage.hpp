// Tracking origins that do not answer, for offline use.
#pragma once

#include <chrono>
#include <optional>

#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

/// Whether no answer came at all. A refusal, a failed login and "no such file" are answers.
bool is_outage(const Status& status);
/// Whether a connection that was working has broken, as opposed to one that was given up for its server's silence.
bool is_lost_connection(const Status& status);
/// Whether a redirector has found no server with the file. It gives the same answer for a missing file as for one whose
/// servers are down.
bool is_unavailable(const Status& status);

/// Remembers an outage if it kept an open waiting, so that the next opens need not wait too.
void record_outage(const std::string& url, const Status& status, std::chrono::steady_clock::time_point asked);
/// Returns the failure that an open of `url` would end in, if its origin is known to be down. The origin is pinged in
/// the background, and any answer ends the outage.
std::optional<Status> known_outage(const std::string& url);

/// Returns a substitute for an origin that is down: every fetch fails, and says why.
std::shared_ptr<Origin> unreachable_origin(const Status& status);

}  // namespace hepdeck
