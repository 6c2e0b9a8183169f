// The keys of an object cache, as docs/reference/object-cache-format.md specifies them. No other object is touched.
#pragma once

#include <optional>

#include "base/bytes.hpp"

namespace hepdeck::bucket {

constexpr const char* kControlKey = "hepdeck-bucket";
/// This object exists while pinned files leave no room.
constexpr const char* kFullKey = "hepdeck-full";
constexpr const char* kFoldersPrefix = "hepdeck-files/";

/// Returns the name of the folder that has all the objects of one file.
std::string folder_of(std::string_view address);
std::string folder_prefix(const std::string& folder);
std::string pin_key(const std::string& folder);
std::string hits_key(const std::string& folder);
std::string link_key(const std::string& link);
/// Returns a pack key that no other process will choose.
std::string new_pack_key(const std::string& folder, std::uint64_t index_size);

struct KeyParts {
  enum class Kind : std::uint8_t { kPack, kPin, kHits, kMark };

  std::string folder;
  Kind kind = Kind::kPack;
  std::uint64_t index_size = 0;
};

/// Returns the parts of `key`, or nothing unless it is the key of an object in a folder.
std::optional<KeyParts> parse_key(std::string_view key);

}  // namespace hepdeck::bucket
