// URLs that bring http and mounted files to XrdCl, for ROOT's classes that speak only root://.
#pragma once

#include "read/settings.hpp"

namespace hepdeck {

/// Whether `location` is an http URL, or the path of a file below one of the slow mounts.
bool is_steered(std::string_view location, const Settings& settings);

/// A root:// URL that no client takes apart or reorders, and that names no real host.
std::string wrapped(std::string_view location);
bool is_wrapped(std::string_view url);
/// The location inside `url`, or `url` if it is not wrapped.
std::string unwrapped(std::string_view url);

}  // namespace hepdeck
