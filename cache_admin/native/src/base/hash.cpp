#include "base/hash.hpp"

// xxHash is compiled in, so that the libraries need no libxxhash where they run and cannot clash with ROOT's copy.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace hepdeck {

std::uint64_t hash64(ByteView bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Digest hash128(ByteView bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.high = hash.high64, .low = hash.low64};
}

}  // namespace hepdeck
