// An asynchronous HTTP client that reuses its connections.
#pragma once

#include <functional>

#include "http/messages.hpp"

namespace hepdeck {

/// Sends `request`, and calls `done` once on the client's own thread. `done` must not block.
///
/// A request that is under way at a fork is answered in the parent only. The client stops in an exit handler that the
/// first request registers; what is unanswered then fails, and later requests fail on the caller's thread.
void http_send(HttpRequest request, std::function<void(HttpResponse)> done);

Connections new_connections();

}  // namespace hepdeck
