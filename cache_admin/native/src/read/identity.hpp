// The identity of cached bytes: which file they belong to, and which state of it.
#pragma once

#include "base/hash.hpp"

namespace hepdeck {

struct Identity {
  /// The result of `address_of`, which holds no credentials.
  std::string address;
  std::uint64_t size = 0;
  std::uint64_t modified = 0;
  /// The digest of the file's first 300 bytes. A store keeps the fingerprint here for a file that has a UUID.
  Digest head;
  /// Hashes of the server that gave the times, and of the replica's inode and change time there.
  std::uint64_t server = 0;
  std::uint64_t stamp = 0;

  // Stores do not keep the remaining fields.

  /// Whether this identity came from a store instead of the origin. An entry that is opened with such an identity only
  /// reads: it adds and removes nothing.
  bool unchecked = false;
  /// Whether the stamp covers fractions of a second.
  bool has_exact_time = false;
  /// Whether the times move while the content stays, as at an XCache.
  bool has_moving_times = false;
  /// For an unchecked identity, the modification time that the origin gave last.
  std::uint64_t seen = 0;
  /// The digest of the bytes that a `Sample` reads, or zero if that is not known.
  Digest fingerprint = {};
  /// Whether the fingerprint covers a ROOT file's UUID and date, and so identifies the file under any address.
  bool has_uuid = false;
  /// Whether `head` covers them too.
  bool head_has_date = false;

  /// Compares two identities as stores keep them. Replicas have different stamps for the same content, so a stamp only
  /// counts against one from the same server.
  [[nodiscard]] bool same_content(const Identity& other) const {
    return address == other.address && size == other.size && modified == other.modified && head == other.head &&
           (server != other.server || stamp == other.stamp);
  }

  /// Compares two identities that origins have given for one address.
  [[nodiscard]] bool same_version(const Identity& other) const {
    if (fingerprint != other.fingerprint) return false;
    return server == other.server ? modified == other.modified && stamp == other.stamp
                                  : has_uuid || modified == other.modified;
  }
};

/// Sleeps until the second of the file's last change is over. Bytes that are read earlier could change again, and the
/// identity would stay the same.
void wait_until_settled(const Identity& identity);

}  // namespace hepdeck
