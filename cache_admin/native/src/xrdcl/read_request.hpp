// One type for XrdCl's three kinds of read.
#pragma once

#include <optional>

#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

struct ReadRequest {
  enum class Kind : std::uint8_t { kPlain, kPages, kVector };

  Kind kind = Kind::kPlain;
  /// There is one chunk, unless this is a vector read. Each has its own buffer.
  XrdCl::ChunkList chunks;
  Timeout timeout = 0;

  /// Builds a request from the arguments of XrdCl's VectorRead.
  static ReadRequest vector(const XrdCl::ChunkList& chunks, void* buffer, Timeout timeout);

  /// Returns the pieces to fill in a file of this size. A plain or page read stops at the file's end. Returns nothing
  /// for a request that only the origin can answer properly, such as a vector read past the end.
  [[nodiscard]] std::optional<Pieces> pieces(std::uint64_t file_size) const;
  /// Returns the response that XrdCl would give for the filled `pieces`.
  [[nodiscard]] Response response(const Pieces& pieces) const;
  Status send_to(XrdCl::File& file, XrdCl::ResponseHandler* handler) const;
};

/// Starts `read`, which fills `chunk`, and zeroes the chunk if it fails. As ROOT opens a file, it reports a failed read
/// and then parses the buffer all the same, and stray bytes there can crash it.
Status blank_on_failure(const XrdCl::ChunkInfo& chunk, XrdCl::ResponseHandler* handler, const Request& read);

}  // namespace hepdeck
