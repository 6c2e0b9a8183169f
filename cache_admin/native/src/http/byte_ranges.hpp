// HTTP range requests: building the Range header, and parsing the parts of the response.
#pragma once

#include "http/messages.hpp"

namespace hepdeck {

struct Span {
  std::uint64_t start = 0;
  std::uint64_t stop = 0;

  [[nodiscard]] std::uint64_t size() const { return stop - start; }
};
using Spans = std::vector<Span>;

std::string range_header(const Spans& spans);

/// Merges `spans`, which are ascending and disjoint, across their narrowest gaps, to save requests. That adds up to a
/// quarter of their size, and one page for each gap.
Spans coalesced(const Spans& spans);

struct BodyPart {
  std::uint64_t start = 0;
  /// A view into the response's body.
  ByteView bytes;
  /// The size of the whole file, if the server reports it.
  std::optional<std::uint64_t> file_size;
};

/// Returns the parts of a 206 response with one range or several, as far as the response is well-formed.
std::vector<BodyPart> parts_of(const HttpResponse& response);

/// Returns a header's value, or an empty string if the server did not send it.
std::string header_of(const HttpResponse& response, const std::string& name);

}  // namespace hepdeck
