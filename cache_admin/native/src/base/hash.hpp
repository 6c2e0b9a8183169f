// XXH3, for checksums and names.
#pragma once

#include "base/bytes.hpp"

namespace hepdeck {

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  bool operator==(const Digest&) const = default;
};

std::uint64_t hash64(ByteView bytes, std::uint64_t seed = 0);
Digest hash128(ByteView bytes);
inline std::string hex(Digest digest) { return hex(digest.high) + hex(digest.low); }

}  // namespace hepdeck
