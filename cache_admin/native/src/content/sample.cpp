#include "content/sample.hpp"

#include <algorithm>
#include <optional>

namespace hepdeck {
namespace {

constexpr std::uint64_t kShortHead = 300;
constexpr std::uint64_t kSpots = 3;
constexpr std::uint64_t kSpotSize = 64;

std::uint64_t spots_in(std::uint64_t file_size) { return file_size < (kSpots + 1) * Sample::kHeadSize ? 0 : kSpots; }

// Returns 0 for a field that lies past the end.
std::uint64_t field_at(ByteView head, std::uint64_t offset) {
  std::uint64_t value = 0;
  if (offset + 4 > head.size()) return value;
  for (const std::byte byte : head.subspan(offset, 4)) value = (value << 8U) | std::to_integer<std::uint64_t>(byte);
  return value;
}

// Returns the offset at which the top directory's date of change ends, if the head has a real UUID and date.
// ROOT's documentation of TFile gives the layout. A file above 2 GB has wider pointers.
std::optional<std::uint64_t> end_of_date(ByteView head) {
  constexpr std::uint64_t kMagic = 0x726f6f74;  // "root"
  constexpr std::uint64_t kYearShift = 26;      // of TDatime, whose years start in 1995
  const bool is_large = field_at(head, 4) >= 1'000'000;
  const std::uint64_t uuid = is_large ? 59 : 47;
  const std::uint64_t date = field_at(head, 8) + field_at(head, is_large ? 36 : 28) + 6;
  const std::uint64_t year = field_at(head, date) >> kYearShift;
  const bool is_real = field_at(head, uuid) + field_at(head, uuid + 4) + field_at(head, uuid + 12) != 0 && year != 0;
  return field_at(head, 0) == kMagic && is_real ? std::optional(date + 4) : std::nullopt;
}

}  // namespace

Sample::Sample(std::uint64_t file_size, bool has_ranges)
    : file_size_(file_size),
      has_ranges_(has_ranges),
      bytes_(std::min(file_size, kHeadSize) + (has_ranges ? spots_in(file_size) * kSpotSize : 0)) {}

Pieces Sample::pieces() {
  Pieces pieces{{.start = 0, .data = std::span(bytes_).first(std::min(file_size_, kHeadSize))}};
  for (std::uint64_t at = kHeadSize; at < bytes_.size(); at += kSpotSize) {
    pieces.push_back(
        {.start = file_size_ / (kSpots + 1) * pieces.size(), .data = std::span(bytes_).subspan(at, kSpotSize)});
  }
  return pieces;
}

Bytes Sample::head() const {
  const ByteView head = ByteView(bytes_).first(std::min(file_size_, kHeadSize));
  return {head.begin(), head.end()};
}

void Sample::describe(Identity& identity) const {
  Bytes sized = bytes_;
  put_fixed(sized, file_size_);
  identity.fingerprint = hash128(sized);
  describe_head(identity, head(), has_ranges_);
}

void describe_head(Identity& identity, ByteView head, bool may_have_uuid) {
  identity.head = hash128(head.first(std::min<std::uint64_t>(head.size(), kShortHead)));
  const auto date_end = may_have_uuid ? end_of_date(head) : std::nullopt;
  identity.has_uuid = date_end.has_value();
  identity.head_has_date = date_end && *date_end <= kShortHead;
}

bool has_uuid(ByteView head) { return end_of_date(head).has_value(); }

}  // namespace hepdeck
