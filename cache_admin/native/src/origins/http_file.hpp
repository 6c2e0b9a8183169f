// The state of a file at an HTTP server, as it was opened.
#pragma once

#include <algorithm>

#include "http/byte_ranges.hpp"
#include "origins/http_session.hpp"
#include "read/counters.hpp"

namespace hepdeck {

/// The state does not change once the open has completed.
struct HttpFile {
  std::shared_ptr<HttpSession> session;
  std::shared_ptr<Counters> counters;
  std::uint64_t size = 0;
  Bytes head = {};
  /// The ETag and Last-Modified headers. Either may be empty.
  std::string etag = {};
  std::string last_modified = {};

  [[nodiscard]] bool matches(const HttpResponse& response) const {
    const auto agrees = [&](const std::string& known, const char* name) {
      const std::string sent = header_of(response, name);
      return known.empty() || sent.empty() || sent == known;
    };
    return agrees(etag, "etag") && agrees(last_modified, "last-modified");
  }

  [[nodiscard]] bool matches(const BodyPart& part) const {
    const ByteView known = ByteView(head).subspan(std::min<std::uint64_t>(part.start, head.size()));
    const std::size_t common = std::min(known.size(), part.bytes.size());
    return part.file_size.value_or(size) == size && std::ranges::equal(known.first(common), part.bytes.first(common));
  }
};

}  // namespace hepdeck
