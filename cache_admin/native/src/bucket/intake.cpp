#include "bucket/intake.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "bucket/layout.hpp"
#include "bucket/watermarks.hpp"

namespace hepdeck::bucket {

Intake::Intake(Objects& objects, const Terms& fallback) : objects_(objects) {
  const auto notes = objects.get({whole_note(kControlKey), whole_note(kFullKey)});
  terms_ = decode_terms(notes[0]).value_or(fallback);
  full_ = notes[1].has_value();
}

std::uint64_t Intake::capacity() const {
  return terms_.limit == 0 ? kMaxPackPayload : std::clamp(terms_.limit / 32, kBlockSize, kMaxPackPayload);
}

Packs Intake::store(const Identity& identity, const Holding& holding) {
  Packs packs;
  std::vector<Extent> extents;
  Bytes payload;
  const auto finish_pack = [&] {
    packs.push_back(put(identity, std::exchange(extents, {}), std::exchange(payload, {})));
  };
  for (const auto& [start, bytes] : holding.ranges()) {
    for (ByteView rest = bytes; !rest.empty();) {
      // With room for a usual index, which would otherwise move the payload.
      if (payload.empty()) payload.reserve(std::min(capacity(), holding.size()) + (256UL << 10));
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

SharedPack Intake::put(const Identity& identity, const std::vector<Extent>& extents, Bytes content) {
  const Bytes index = encode_index(identity, extents, content);
  const std::string key = new_pack_key(folder_of(identity.address), index.size());
  SharedPack pack = decode_index(key, index, content.size());
  if (!pack || index.size() > kMaxIndex) throw StoreError("these ranges make no pack");
  put_bytes(content, index);
  const bool measuring = is_time_to_measure(content.size());
  if (measuring) {
    const bool full = !make_room(objects_, terms_, content.size());
    if (full != std::exchange(full_, full)) full ? objects_.put(kFullKey, {}) : objects_.remove({kFullKey});
    if (full) throw StoreError("pinned files leave no room");
  }
  objects_.put(key, content);
  // Others may have taken the same room meanwhile.
  if (measuring) make_room(objects_, terms_, 0);
  return pack;
}

// A bucket has no counter to share. By chance, all writers together measure once for each hundredth of the limit
// that they write, however many and short-lived they are.
bool Intake::is_time_to_measure(std::uint64_t size) const {
  if (terms_.limit == 0) return false;
  std::random_device device("/dev/urandom");
  return full_ || std::uniform_int_distribution<std::uint64_t>(0, terms_.limit / 100)(device) < size;
}

}  // namespace hepdeck::bucket
