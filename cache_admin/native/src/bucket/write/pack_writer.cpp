#include "bucket/write/pack_writer.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "bucket/eviction.hpp"
#include "bucket/format/layout.hpp"

namespace hepdeck::bucket {

PackWriter::PackWriter(ObjectStore& objects, const Limits& fallback) : objects_(objects) {
  const auto metadata = objects.get({metadata_slice(kControlKey), metadata_slice(kFullKey)});
  limits_ = decode_limits(metadata[0]).value_or(fallback);
  full_ = metadata[1].has_value();
}

std::uint64_t PackWriter::capacity() const {
  return limits_.limit == 0 ? kMaxPackPayload : std::clamp(limits_.limit / 32, kBlockSize, kMaxPackPayload);
}

Packs PackWriter::store(const Identity& identity, const WriteBuffer& buffer) {
  Packs packs;
  std::vector<Extent> extents;
  Bytes payload;
  const auto finish_pack = [&] {
    packs.push_back(put(identity, std::exchange(extents, {}), std::exchange(payload, {})));
  };
  for (const auto& [start, bytes] : buffer.ranges()) {
    for (ByteView rest = bytes; !rest.empty();) {
      // Reserve room for a usual index too, since appending it would otherwise reallocate the payload.
      if (payload.empty()) payload.reserve(std::min(capacity(), buffer.size()) + (256UL << 10));
      const std::uint64_t at = start + (bytes.size() - rest.size());
      const std::uint64_t count = std::min(rest.size(), capacity() - payload.size());
      if (extents.empty() || extents.back().stop != at) extents.push_back({.start = at, .stop = at});
      extents.back().stop += count;
      put_bytes(payload, rest.first(count));
      rest = rest.subspan(count);
      if (payload.size() == capacity() || extents.size() == kMaxPackExtents) finish_pack();
    }
  }
  if (!payload.empty()) finish_pack();
  return packs;
}

SharedPack PackWriter::put(const Identity& identity, const std::vector<Extent>& extents, Bytes content) {
  const Bytes index = encode_index(identity, extents, content);
  const std::string key = new_pack_key(folder_of(identity.address), index.size());
  SharedPack pack = decode_index(key, index, content.size());
  if (!pack || index.size() > kMaxIndex) throw StoreError("these ranges make no pack");
  put_bytes(content, index);
  const bool measuring = is_time_to_measure(content.size());
  if (measuring) {
    const bool full = !make_room(objects_, limits_, content.size());
    if (full != std::exchange(full_, full)) full ? objects_.put(kFullKey, {}) : objects_.remove({kFullKey});
    if (full) throw StoreError("pinned files leave no room");
  }
  objects_.put(key, content);
  // Other writers may have taken the same room meanwhile.
  if (measuring) make_room(objects_, limits_, 0);
  return pack;
}

// A bucket has no shared counter, so writers measure it at random. Together they measure once for each hundredth of the
// limit that they write, however many and short-lived they are.
bool PackWriter::is_time_to_measure(std::uint64_t size) const {
  if (limits_.limit == 0) return false;
  std::random_device device("/dev/urandom");
  return full_ || std::uniform_int_distribution<std::uint64_t>(0, limits_.limit / 100)(device) < size;
}

}  // namespace hepdeck::bucket
