#include "bucket/format/layout.hpp"

#include <charconv>
#include <random>

#include "content/sharing.hpp"

namespace hepdeck::bucket {
namespace {
constexpr std::size_t kNameDigits = 32;
constexpr std::size_t kSizeDigits = 16;
}  // namespace

std::string folder_of(std::string_view address) { return digits_of(address); }
std::string folder_prefix(const std::string& folder) { return kFoldersPrefix + folder + '/'; }
std::string pin_key(const std::string& folder) { return folder_prefix(folder) + "pin"; }
std::string hits_key(const std::string& folder) { return folder_prefix(folder) + "hits"; }
std::string link_key(const std::string& link) { return "hepdeck-links/" + link; }

std::string new_pack_key(const std::string& folder, std::uint64_t index_size) {
  // A seeded generator would not do, since a fork copies its state.
  std::random_device device("/dev/urandom");
  std::uniform_int_distribution<std::uint64_t> word;
  return folder_prefix(folder) + hex(word(device)) + hex(index_size) + ".pack";
}

std::optional<KeyParts> parse_key(std::string_view key) {
  const std::string_view prefix = kFoldersPrefix;
  if (!key.starts_with(prefix) || key.find('/', prefix.size()) != prefix.size() + kNameDigits) return std::nullopt;
  KeyParts parts{.folder = std::string(key.substr(prefix.size(), kNameDigits))};
  const std::string_view name = key.substr(prefix.size() + kNameDigits + 1);
  if (!is_hex(parts.folder)) return std::nullopt;
  if (name == "pin") {
    parts.kind = KeyParts::Kind::kPin;
  } else if (name == "hits") {
    parts.kind = KeyParts::Kind::kHits;
  } else if (is_mark_name(name)) {
    parts.kind = KeyParts::Kind::kMark;
  } else if (name.size() > kNameDigits && is_hex(name.substr(0, kNameDigits)) && name.substr(kNameDigits) == ".pack") {
    const std::string_view digits = name.substr(kNameDigits - kSizeDigits, kSizeDigits);
    std::from_chars(digits.begin(), digits.end(), parts.index_size, 16);
  } else {
    return std::nullopt;
  }
  return parts;
}

}  // namespace hepdeck::bucket
