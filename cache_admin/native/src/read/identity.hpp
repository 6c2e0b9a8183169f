// The identity of cached bytes: which file they belong to, and which state of it.
#pragma once

#include "base/hash.hpp"

namespace hepdeck {

struct Identity {
  /// The result of `address_of`, which holds no credentials.
  std::string address;
  std::uint64_t size = 0;
  std::uint64_t modified = 0;
  /// The digest of the file's first bytes.
  Digest head;
  /// Hashes of the server that holds this replica, and of the replica's inode and change time there.
  std::uint64_t server = 0;
  std::uint64_t stamp = 0;
  /// Whether this identity came from a store instead of the origin. An entry that is opened with such an identity only
  /// reads: it adds and removes nothing.
  bool unchecked = false;
  /// Whether the stamp covers fractions of a second. Stores do not keep this field.
  bool has_exact_time = false;

  /// Replicas have different stamps for the same content, so a stamp only counts against one from the same server.
  [[nodiscard]] bool same_content(const Identity& other) const {
    return address == other.address && size == other.size && modified == other.modified && head == other.head &&
           (server != other.server || stamp == other.stamp);
  }
};

/// Sleeps until the second of the file's last change is over. Bytes that are read earlier could change again, and the
/// identity would stay the same.
void wait_until_settled(const Identity& identity);

}  // namespace hepdeck
