// From a URL to the name under which a cache knows the file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hepdeck {

/// Whether the scheme is root, roots, xroot or xroots.
bool is_xrootd_url(std::string_view url);

/// Whether the scheme is http or https.
bool is_http_url(std::string_view url);

/// An http URL as it is sent: without its fragment, and with spaces and bytes beyond ASCII escaped.
std::string as_requested(std::string_view url);
/// "scheme://host:port" of an http URL.
std::string server_of(std::string_view url);
/// The path that a file: URL names, or `location` itself if it is a path. Nothing for any other URL.
std::optional<std::string> path_of(std::string_view location);
/// Absolute, and free of symbolic links as far as the filesystem tells.
std::string resolved(const std::string& path);

/// "root://host:port/path", or the same with http or https, followed by "?" and a hash if the query has parameters that
/// may choose content. For an absolute path or a file: URL, the resolved path.
/// Nothing for a URL whose reads must not be cached.
std::optional<std::string> address_of(std::string_view url);

}  // namespace hepdeck
