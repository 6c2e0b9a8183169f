#include "bucket/notes.hpp"

#include "base/hash.hpp"

namespace hepdeck::bucket {
namespace {

using Words = std::vector<std::uint64_t>;

Bytes encode_words(const Words& words) {
  Bytes note;
  for (const std::uint64_t word : words) put_fixed(note, word);
  put_fixed(note, hash64(note));
  return note;
}

// Empty unless there are `count` sound ones.
Words decode_words(const std::optional<Bytes>& note, std::size_t count) {
  if (!note) return {};
  Cursor in(*note);
  Words words(count);
  for (std::uint64_t& word : words) word = in.fixed();
  const std::uint64_t checksum = in.fixed();
  return in.ok() && checksum == hash64(ByteView(*note).first(8 * count)) ? words : Words();
}

}  // namespace

Slice whole_note(std::string key) { return {.key = std::move(key), .start = 0, .size = 64UL << 10}; }

Bytes encode_terms(const Terms& terms) { return encode_words({terms.version, terms.limit, terms.low_watermark}); }

std::optional<Terms> decode_terms(const std::optional<Bytes>& note) {
  const Words words = decode_words(note, 3);
  if (words.empty()) return std::nullopt;
  if (words[0] != kBucketVersion) {
    throw StoreError("it has format " + std::to_string(words[0]) +
                     ", from a newer hepdeck, and this one reads format " + std::to_string(kBucketVersion) +
                     ". Upgrade hepdeck, or give another prefix");
  }
  return Terms{.version = words[0], .limit = words[1], .low_watermark = words[2]};
}

Bytes encode_hits(std::uint64_t hits) { return encode_words({hits}); }

std::uint64_t decode_hits(const std::optional<Bytes>& note) {
  const Words words = decode_words(note, 1);
  return words.empty() ? 0 : words[0];
}

}  // namespace hepdeck::bucket
