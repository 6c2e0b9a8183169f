// Asking for parts of a file by HTTP, and finding them in the answer.
#pragma once

#include "http/client.hpp"

namespace hepdeck {

struct Span {
  std::uint64_t start = 0;
  std::uint64_t stop = 0;

  [[nodiscard]] std::uint64_t size() const { return stop - start; }
};
using Spans = std::vector<Span>;

std::string range_header(const Spans& spans);

/// `spans`, which are ascending and disjoint, with the narrowest gaps between them closed, to save requests.
/// That adds up to a quarter of their size, and one page for each gap.
Spans bridged(const Spans& spans);

struct BodyPart {
  std::uint64_t start = 0;
  /// Within the response's body.
  ByteView bytes;
  /// Of the whole file, if the server tells.
  std::optional<std::uint64_t> file_size;
};

/// Those of a 206 answer, with one range or several, as far as it is well-formed.
std::vector<BodyPart> parts_of(const HttpResponse& response);

/// Empty if it was not sent.
std::string header_of(const HttpResponse& response, const std::string& name);

}  // namespace hepdeck
