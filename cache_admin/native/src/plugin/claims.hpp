// What a program has said about the files that it is about to read.
#pragma once

#include <optional>

#include "origins/replicas.hpp"

namespace hepdeck {

/// While a file is claimed, every open of it in this process gets the same version. ROOT opens a file more than once.
struct Claim {
  /// The file's other locations.
  std::vector<std::string> replicas;
  /// The file's fingerprint. If zero, the first open sets it.
  Digest version;
  /// What the origin has answered when it was asked for the file ahead of time, with the same credentials.
  std::optional<Replicas::Opening> checked = std::nullopt;
};

/// Returns a ticket for `release`. Where a location is claimed twice, the first claim holds.
std::int64_t claim(const std::string& location, Claim terms);
void release(std::int64_t ticket);

/// Returns the claim on a location, or an empty one.
Claim claim_on(const std::string& location);
/// Notes the version that an open has got. Returns false if the location's claim has another.
bool settle_version(const std::string& location, Digest version);

}  // namespace hepdeck
