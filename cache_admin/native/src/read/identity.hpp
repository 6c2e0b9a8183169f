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

  /// Replicas have different stamps for the same content, so a stamp only counts against one from the same server.
  [[nodiscard]] bool same_content(const Identity& other) const {
    return address == other.address && size == other.size && modified == other.modified && head == other.head &&
           (server != other.server || stamp == other.stamp);
  }
};

}  // namespace hepdeck
