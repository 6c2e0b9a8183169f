// XrdCl's three kinds of read, in one shape.
#pragma once

#include <optional>

#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

struct ReadRequest {
  enum class Kind : std::uint8_t { kPlain, kPages, kVector };

  Kind kind = Kind::kPlain;
  /// One, unless this is a vector read. Each has its own buffer.
  XrdCl::ChunkList chunks;
  Timeout timeout = 0;

  /// From the arguments of XrdCl's VectorRead.
  static ReadRequest vector(const XrdCl::ChunkList& chunks, void* buffer, Timeout timeout);

  /// What to fill in a file of this size; a plain or page read stops at its end.
  /// Nothing for a request that only the origin can answer properly, such as a vector read past the end.
  [[nodiscard]] std::optional<Pieces> pieces(std::uint64_t file_size) const;
  /// The response that XrdCl would give for the filled `pieces`.
  [[nodiscard]] Response response(const Pieces& pieces) const;
  Status send_to(XrdCl::File& file, XrdCl::ResponseHandler* handler) const;
};

}  // namespace hepdeck
