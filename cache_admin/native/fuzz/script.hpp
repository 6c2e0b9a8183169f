// Reading a fuzzer's input as a script that writes a cache.
//
// Random bytes would never get past a checksum. So the script chooses every field, valid or not, the checksums are made
// to fit, and only then may bytes be damaged.
#pragma once

#include <string>

#include "read/identity.hpp"

namespace hepdeck::fuzz {

class Script {
 public:
  explicit Script(ByteView input) : rest_(input) {}

  /// Past the end of the input, the methods return zeros or no bytes.
  std::uint64_t below(std::uint64_t bound);
  bool rarely() { return below(8) == 7; }
  /// Returns a number that is small, close to a power of two, or arbitrary.
  std::uint64_t number();
  Bytes bytes();

 private:
  std::uint64_t fixed(std::size_t width);

  ByteView rest_;
};

/// Returns part of the file in the state `identity`. Every payload with a valid checksum holds these bytes.
Bytes true_bytes(const Identity& identity, std::uint64_t start, std::uint64_t size);

/// Writes a cache into the empty `directory`. Returns the identity of the file whose entry it wrote.
Identity write_cache(const std::string& directory, Script& script);

}  // namespace hepdeck::fuzz
