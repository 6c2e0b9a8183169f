// Pinning, unpinning and evicting at a user's request. The errors that this throws are for the user to read.
#pragma once

#include <string>

namespace hepdeck {

/// The file need not be cached, nor the cache exist.
void pin(const std::string& directory, const std::string& address);
void unpin(const std::string& directory, const std::string& entry);
/// Removes the named entry, with its pin.
void evict(const std::string& directory, const std::string& entry);

/// What an entry's pin holds; empty if that is not the entry's address.
std::string pinned_address(const std::string& entry_path);

}  // namespace hepdeck
