// The text of S3's requests and answers. No I/O.
#pragma once

#include "bucket/objects.hpp"

namespace hepdeck::bucket {

/// As a signature wants it: all but letters, digits, "-._~" and the characters in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

/// The text of the first element of this name; empty if there is none.
std::string element_text(std::string_view xml, std::string_view name);

struct ListingPage {
  std::vector<Listed> objects;
  /// The token for the next page; empty on the last.
  std::string next;
};

/// Nothing if it is not an answer to ListObjectsV2.
std::optional<ListingPage> parse_listing(std::string_view xml);

}  // namespace hepdeck::bucket
