// The objects that the bucket has of one file, at one moment.
#pragma once

#include "bucket/format/pack.hpp"
#include "bucket/object_store.hpp"

namespace hepdeck::bucket {

struct Folder {
  /// The packs, the most recently written first.
  Packs packs;
  /// The packs that have no valid index.
  std::vector<ObjectInfo> broken;
  std::vector<std::string> marks;
  bool pinned = false;
  /// The time of the last use, or 0 if the folder has at most a pin.
  double last_use = 0;

  /// Lists the folder, and reads the indexes that are not in `known`.
  static Folder load(ObjectStore& objects, const std::string& name, const Packs& known = {});

  [[nodiscard]] Packs matching(const Identity& identity) const;
  /// Returns the packs of the state of the file that was last written to the bucket.
  [[nodiscard]] Packs current() const { return packs.empty() ? packs : matching(packs.front()->identity); }
};

enum class Pin : std::uint8_t { kKeep, kRemove };

void empty_folder(ObjectStore& objects, const std::string& name, Pin pin);

}  // namespace hepdeck::bucket
