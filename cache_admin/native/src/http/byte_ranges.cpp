#include "http/byte_ranges.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace hepdeck {
namespace {

struct ContentRange {
  Span span;
  std::optional<std::uint64_t> file_size;
};

// Takes a number, and the separator that follows it, from the front of `text`.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text = {end == text.end() ? end : end + 1, text.end()};
  return number;
}

// Parses "bytes FIRST-LAST/SIZE", where SIZE may be a star.
std::optional<ContentRange> content_range(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789*"), text.size()));
  const auto first = take_number(text);
  const auto last = take_number(text);
  if (!first || !last || *last + 1 <= *first) return std::nullopt;
  return ContentRange{.span = {*first, *last + 1}, .file_size = take_number(text)};
}

// Each part says how long it is, so the boundary is not needed, and file data that looks like one does no harm.
std::vector<BodyPart> multiple_parts(ByteView rest) {
  constexpr std::string_view kName = "content-range:";
  std::vector<BodyPart> parts;
  std::optional<ContentRange> announced;
  for (auto end = std::ranges::find(rest, std::byte{'\n'}); end != rest.end();
       end = std::ranges::find(rest, std::byte{'\n'})) {
    std::string line;
    std::transform(rest.begin(), end, std::back_inserter(line), std::to_integer<char>);
    rest = {end + 1, rest.end()};
    if (strncasecmp(line.c_str(), kName.data(), kName.size()) == 0) {
      announced = content_range(line);
    } else if (announced && (line.empty() || line == "\r")) {
      const std::uint64_t size = announced->span.size();
      // A delimiter must follow. Else the part is not as long as it says, and would take in the next one's header.
      if (size >= rest.size() || rest.size() - size < 4 ||
          !std::ranges::equal(rest.subspan(size, 4), bytes_of("\r\n--"))) {
        break;
      }
      parts.push_back({.start = announced->span.start, .bytes = rest.first(size), .file_size = announced->file_size});
      rest = rest.subspan(size);
      announced.reset();
    }
  }
  return parts;
}

}  // namespace

std::string range_header(const Spans& spans) {
  std::string header = "Range: bytes=";
  for (const Span& span : spans) header += std::to_string(span.start) + '-' + std::to_string(span.stop - 1) + ',';
  header.pop_back();
  return header;
}

Spans coalesced(const Spans& spans) {
  if (spans.size() < 2) return spans;
  constexpr std::uint64_t kPage = 4096;
  const auto gap_before = [&](std::size_t index) { return spans[index].start - spans[index - 1].stop; };
  std::vector<std::size_t> order(spans.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, {}, gap_before);
  std::uint64_t allowance = 0;
  for (const Span& span : spans) allowance += span.size() / 4;
  std::vector<bool> closed(spans.size());
  for (const std::size_t index : order) {
    const std::uint64_t cost = gap_before(index) - std::min(gap_before(index), kPage);
    if (cost > allowance) break;
    allowance -= cost;
    closed[index] = true;
  }
  Spans result;
  for (std::size_t index = 0; index < spans.size(); ++index) {
    if (!closed[index]) result.push_back(spans[index]);
    result.back().stop = spans[index].stop;
  }
  return result;
}

std::vector<BodyPart> parts_of(const HttpResponse& response) {
  if (header_of(response, "content-type").starts_with("multipart/")) return multiple_parts(response.body);
  const auto range = content_range(header_of(response, "content-range"));
  if (!range || range->span.size() != response.body.size()) return {};
  return {{.start = range->span.start, .bytes = response.body, .file_size = range->file_size}};
}

std::string header_of(const HttpResponse& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

}  // namespace hepdeck
