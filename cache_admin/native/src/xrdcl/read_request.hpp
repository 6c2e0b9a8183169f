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

/// Starts `read`, which fills `chunk`. If it fails, the chunk holds zeros: as ROOT opens a file, it reports a failed
/// read and then parses the buffer all the same, and what happened to lie there can crash it.
Status blank_on_failure(const XrdCl::ChunkInfo& chunk, XrdCl::ResponseHandler* handler, const Request& read);

}  // namespace hepdeck
