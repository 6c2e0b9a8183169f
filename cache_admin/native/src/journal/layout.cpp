#include "journal/layout.hpp"

#include <random>

#include "content/sharing.hpp"

namespace hepdeck {
namespace {

constexpr std::size_t kDigitCount = 32;
constexpr std::string_view kEntrySuffix = ".hepdeck";
constexpr std::string_view kSegmentSuffix = ".segment";
constexpr std::string_view kNoteSuffix = ".note";

bool is_named(std::string_view name, std::string_view suffix) {
  return name.size() == kDigitCount + suffix.size() && name.ends_with(suffix) && is_hex(name.substr(0, kDigitCount));
}

std::string new_name(std::uint64_t number, std::string_view suffix) {
  // A seeded generator would not do, since a fork copies its state.
  std::random_device device("/dev/urandom");
  return (hex(number) + hex(std::uniform_int_distribution<std::uint64_t>()(device))).append(suffix);
}

}  // namespace

std::string entry_name(std::string_view address) { return entry_with(digits_of(address)); }

std::string entry_with(std::string digits) { return digits.append(kEntrySuffix); }

std::string new_segment_name(std::int64_t checked) {
  return new_name(static_cast<std::uint64_t>(checked), kSegmentSuffix);
}

std::string new_note_name(std::uint64_t hits) { return new_name(hits, kNoteSuffix); }

std::uint64_t hits_in(std::string_view note_name) {
  return std::stoull(std::string(note_name.substr(0, kDigitCount / 2)), nullptr, 16);
}

bool is_entry_name(std::string_view name) { return is_named(name, kEntrySuffix); }
bool is_segment_name(std::string_view name) { return is_named(name, kSegmentSuffix); }
bool is_note_name(std::string_view name) { return is_named(name, kNoteSuffix); }

}  // namespace hepdeck
