// Making a directory into a cache. The errors that this throws are for the user to read.
#pragma once

#include <stdexcept>

#include "journal/quota.hpp"

namespace hepdeck {

/// Creates a cache, for `group` if there is one, stores its watermarks and evicts to fit.
void prepare_journal(const std::string& directory, const Watermarks& watermarks, std::optional<gid_t> group = {});

/// Throws if `directory` is there, and is not a cache that this user and this hepdeck can read. Changes nothing.
void check_readable(const std::string& directory);

/// Returns an error that reads "The cache DIRECTORY WHAT (the text for errno)."
std::runtime_error cache_failure(const std::string& directory, const std::string& what);

}  // namespace hepdeck
