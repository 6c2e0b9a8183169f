// From a URL to the name under which a cache knows the file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hepdeck {

/// Whether the scheme is root, roots, xroot or xroots.
bool is_xrootd_url(std::string_view url);

/// "root://host:port/path", followed by "?" and a hash if the query has parameters that may choose content.
/// Nothing for a URL whose reads must not be cached.
std::optional<std::string> address_of(std::string_view url);

}  // namespace hepdeck
