// Plug-in URLs: root:// URLs that encode an http URL or a mounted path, for ROOT's classes that speak only root://.
#pragma once

#include "read/settings.hpp"

namespace hepdeck {

/// Whether `location` is an http URL, or the path of a file below one of the slow mounts.
bool needs_plugin_url(std::string_view location, const Settings& settings);

/// Encodes `location` as a root:// URL that names no real host, and that no client takes apart or reorders.
std::string to_plugin_url(std::string_view location);
bool is_plugin_url(std::string_view url);
/// Returns the location that `url` encodes, or `url` itself if it is not a plug-in URL.
std::string from_plugin_url(std::string_view url);

}  // namespace hepdeck
