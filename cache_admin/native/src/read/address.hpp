// Turning a URL into its address: the name under which a cache knows the file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hepdeck {

/// Whether the scheme is root, roots, xroot or xroots.
bool is_xrootd_url(std::string_view url);

/// Whether an XRootD URL is that of a third-party copy, which opens its source only to hand over a key.
bool is_third_party_copy(std::string_view url);

/// Whether the scheme is http, https, dav, davs, pelican or osdf.
bool is_http_url(std::string_view url);

/// Returns an http URL as it is sent: without its fragment, and with spaces and bytes beyond ASCII escaped. dav(s)
/// becomes http(s), and osdf the pelican URL of that federation.
std::string as_requested(std::string_view url);
/// Returns "scheme://host:port" of an http URL as it is sent.
std::string server_of(std::string_view url);
/// Returns the path that a file: URL names, `location` itself if it is a path, and nothing for any other URL.
std::optional<std::string> path_of(std::string_view location);
/// Returns the absolute path, with symbolic links resolved as far as the filesystem allows.
std::string resolved(const std::string& path);

/// Returns "root://host:port/path", or the same with http or https, followed by "?" and a hash if the query has
/// parameters that may choose content. An absolute path or a file: URL gives the resolved path. Returns nothing for a
/// URL whose reads must not be cached.
std::optional<std::string> address_of(std::string_view url);

}  // namespace hepdeck
