// Origins that do not answer, for offline use.
#pragma once

#include <chrono>
#include <optional>

#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

/// Whether no answer came at all. A refusal, a failed login and "no such file" are answers.
bool is_outage(const Status& status);

/// If an origin has kept an open waiting in vain, this remembers it, so that the next opens need not wait too.
void note_failure(const std::string& url, const Status& status, std::chrono::steady_clock::time_point asked);
/// The failure that an open of `url` would end in. The origin is asked again in the background, and any answer ends
/// this.
std::optional<Status> known_silence(const std::string& url);

/// Stands in for an origin that is down: every fetch fails, and says why.
std::shared_ptr<Origin> absent_origin(const Status& status);

}  // namespace hepdeck
