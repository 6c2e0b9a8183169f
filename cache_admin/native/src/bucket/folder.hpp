// What the bucket has of one file, at one moment.
#pragma once

#include "bucket/objects.hpp"
#include "bucket/pack.hpp"

namespace hepdeck::bucket {

struct Folder {
  /// The most recently written first.
  Packs packs;
  /// Packs without a sound index.
  std::vector<Listed> broken;
  bool pinned = false;
  /// 0 if there is at most a pin.
  double last_use = 0;

  /// Lists the folder, and reads the indexes that are not in `known`.
  static Folder look(Objects& objects, const std::string& name, const Packs& known = {});

  [[nodiscard]] Packs matching(const Identity& identity) const;
  /// The packs of the file as it was when it was last written to the bucket.
  [[nodiscard]] Packs current() const { return packs.empty() ? packs : matching(packs.front()->identity); }
};

enum class Pin : std::uint8_t { kKeep, kRemove };

void empty_folder(Objects& objects, const std::string& name, Pin pin);

}  // namespace hepdeck::bucket
