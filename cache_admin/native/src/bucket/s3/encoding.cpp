#include "bucket/s3/encoding.hpp"

#include <charconv>
#include <cstdlib>
#include <ctime>
#include <map>

namespace hepdeck::bucket {
namespace {

constexpr auto kNowhere = std::string_view::npos;

// Takes the next element of this name from `xml`. It must have no attributes, and must not nest in itself.
std::optional<std::string_view> take_element(std::string_view& xml, std::string_view name) {
  const std::string opening = '<' + std::string(name) + '>';
  const std::size_t start = xml.find(opening);
  const std::size_t stop = xml.find("</" + std::string(name) + '>', start);
  if (stop == kNowhere) return std::nullopt;
  const std::string_view content = xml.substr(0, stop).substr(start + opening.size());
  xml.remove_prefix(stop);
  return content;
}

// Only ASCII entities are decoded, since stores send other characters as UTF-8.
char entity_character(std::string_view name) {
  const std::map<std::string_view, char> named{{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  if (const auto found = named.find(name); found != named.end()) return found->second;
  const bool in_hex = name.starts_with("#x");
  const std::string_view digits = name.substr(std::min<std::size_t>(name.size(), in_hex ? 2 : 1));
  char code = '?';
  std::from_chars(digits.begin(), digits.end(), code, in_hex ? 16 : 10);
  return code;
}

// Parses a time such as 2025-01-20T12:00:00.250Z. Returns 0 if `text` is not a time.
double seconds_of(const std::string& text) {
  std::tm fields{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return 0;
  double fraction = 0;
  std::from_chars(rest, std::to_address(text.end()), fraction, std::chars_format::fixed);
  return static_cast<double>(::timegm(&fields)) + (fraction < 1 && fraction > 0 ? fraction : 0);
}

}  // namespace

std::string percent_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (kPlain.find(c) != kNowhere || kept.find(c) != kNowhere) {
      encoded += c;
    } else {
      encoded += {'%', kHexDigits[byte >> 4U], kHexDigits[byte & 15U]};
    }
  }
  return encoded;
}

std::string element_text(std::string_view xml, std::string_view name) {
  std::string_view rest = take_element(xml, name).value_or("");
  std::string text;
  for (std::size_t stop = 0; (stop = rest.find(';', rest.find('&'))) != kNowhere; rest.remove_prefix(stop + 1)) {
    const std::size_t start = rest.find('&');
    text.append(rest.substr(0, start)) += entity_character(rest.substr(start + 1, stop - start - 1));
  }
  return text.append(rest);
}

std::optional<ListingPage> parse_listing(std::string_view xml) {
  if (xml.find("<ListBucketResult") == kNowhere) return std::nullopt;
  ListingPage page;
  if (element_text(xml, "IsTruncated") == "true") {
    page.next = element_text(xml, "NextContinuationToken");
    if (page.next.empty()) return std::nullopt;
  }
  while (const auto object = take_element(xml, "Contents")) {
    page.objects.push_back({.key = element_text(*object, "Key"),
                            .size = std::strtoull(element_text(*object, "Size").c_str(), nullptr, 10),
                            .modified = seconds_of(element_text(*object, "LastModified"))});
  }
  return page;
}

}  // namespace hepdeck::bucket
