// Which file, and which state of it, some bytes belong to.
#pragma once

#include "base/hash.hpp"

namespace hepdeck {

struct Identity {
  /// From `address_of`; it holds no credentials.
  std::string address;
  std::uint64_t size = 0;
  std::uint64_t modified = 0;
  /// Of the file's first bytes.
  Digest head;
  /// Hashes of the server that holds this replica, and of the replica's inode and change time there.
  std::uint64_t server = 0;
  std::uint64_t stamp = 0;
  /// Taken from a store, and not from the origin. An entry opened with it only reads: it adds and removes nothing.
  bool unchecked = false;
  /// Whether the stamp covers fractions of a second. Stores do not keep this.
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
