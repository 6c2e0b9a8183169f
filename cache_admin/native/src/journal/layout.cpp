#include "journal/layout.hpp"

#include <random>

#include "base/hash.hpp"

namespace hepdeck {
namespace {

constexpr std::size_t kDigitCount = 32;
constexpr std::string_view kEntrySuffix = ".hepdeck";
constexpr std::string_view kSegmentSuffix = ".segment";

bool is_named(std::string_view name, std::string_view suffix) {
  return name.size() == kDigitCount + suffix.size() && name.ends_with(suffix) && is_hex(name.substr(0, kDigitCount));
}

}  // namespace

std::string entry_name(std::string_view address) { return hex(hash128(bytes_of(address))).append(kEntrySuffix); }

std::string new_segment_name() {
  // Not a seeded generator, whose state a fork would copy.
  std::random_device device("/dev/urandom");
  std::uniform_int_distribution<std::uint64_t> word;
  return (hex(word(device)) + hex(word(device))).append(kSegmentSuffix);
}

bool is_entry_name(std::string_view name) { return is_named(name, kEntrySuffix); }
bool is_segment_name(std::string_view name) { return is_named(name, kSegmentSuffix); }
bool is_note_name(std::string_view name) { return is_named(name, ".note"); }

}  // namespace hepdeck
