// Encoding S3's URLs, and parsing its XML responses. No I/O.
#pragma once

#include "bucket/object_store.hpp"

namespace hepdeck::bucket {

/// Escapes all but letters, digits, "-._~" and the characters in `kept`, as a signature requires.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

/// Returns the text of the first element of this name, or an empty string if there is none.
std::string element_text(std::string_view xml, std::string_view name);

struct ListingPage {
  std::vector<ObjectInfo> objects;
  /// The token for the next page, or empty on the last page.
  std::string next;
};

/// Returns nothing if `xml` is not a response to ListObjectsV2.
std::optional<ListingPage> parse_listing(std::string_view xml);

}  // namespace hepdeck::bucket
