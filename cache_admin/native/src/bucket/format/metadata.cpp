#include "bucket/format/metadata.hpp"

#include "base/hash.hpp"

namespace hepdeck::bucket {
namespace {

using Words = std::vector<std::uint64_t>;

Bytes encode_words(const Words& words) {
  Bytes content;
  for (const std::uint64_t word : words) put_fixed(content, word);
  put_fixed(content, hash64(content));
  return content;
}

// Returns `count` words, or none if the object is absent, too short or fails its checksum.
Words decode_words(const std::optional<Bytes>& content, std::size_t count) {
  if (!content) return {};
  Cursor in(*content);
  Words words(count);
  for (std::uint64_t& word : words) word = in.fixed();
  const std::uint64_t checksum = in.fixed();
  return in.ok() && checksum == hash64(ByteView(*content).first(8 * count)) ? words : Words();
}

}  // namespace

Slice metadata_slice(std::string key) { return {.key = std::move(key), .start = 0, .size = 64UL << 10}; }

Bytes encode_limits(const Limits& limits) { return encode_words({limits.version, limits.limit, limits.low_watermark}); }

std::optional<Limits> decode_limits(const std::optional<Bytes>& content) {
  const Words words = decode_words(content, 3);
  if (words.empty()) return std::nullopt;
  if (words[0] != kBucketVersion) {
    throw StoreError("it has format " + std::to_string(words[0]) +
                     ", from a newer hepdeck, and this one reads format " + std::to_string(kBucketVersion) +
                     ". Upgrade hepdeck, or give another prefix");
  }
  return Limits{.version = words[0], .limit = words[1], .low_watermark = words[2]};
}

Bytes encode_hits(std::uint64_t hits) { return encode_words({hits}); }

std::uint64_t decode_hits(const std::optional<Bytes>& content) {
  const Words words = decode_words(content, 1);
  return words.empty() ? 0 : words[0];
}

}  // namespace hepdeck::bucket
