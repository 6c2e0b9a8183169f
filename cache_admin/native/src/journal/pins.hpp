// Pinning, unpinning and evicting at a user's request. The errors that this throws are for the user to read.
#pragma once

#include <string>

namespace hepdeck {

/// Pins a file. The file need not be cached, and the cache need not exist.
void pin(const std::string& directory, const std::string& address);
void unpin(const std::string& directory, const std::string& entry);
/// Removes the named entry, with its pin.
void evict(const std::string& directory, const std::string& entry);

/// Returns the address in an entry's pin, or an empty string if it is not the entry's own.
std::string pinned_address(const std::string& entry_path);

}  // namespace hepdeck
