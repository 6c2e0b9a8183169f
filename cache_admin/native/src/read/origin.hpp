// The interface of an origin, where a file's bytes come from. Each protocol implements it.
#pragma once

#include <any>
#include <functional>

#include "read/piece.hpp"

namespace hepdeck {

struct FetchOptions {
  /// The timeout in seconds, or 0 for the protocol's default.
  std::uint32_t timeout = 0;
  /// The reader asked for checksums on the wire.
  bool checked = false;
};

struct Outcome {
  enum class Kind : std::uint8_t {
    kComplete,
    /// The origin gave fewer bytes than the file had when it was opened.
    kShort,
    kFailed,
  };
  Kind kind = Kind::kComplete;
  /// The protocol's own error, which goes back to the reader unchanged.
  std::any error;
  /// Whether an XCache already held all the bytes, so that the origin sent nothing.
  bool from_xcache = false;
};

using Done = std::function<void(const Outcome&)>;

/// One open file at its origin.
class Origin {
 public:
  virtual ~Origin() = default;

  /// Fills `pieces`, which are ascending, disjoint and not empty, without waiting.
  /// Calls `done` once, when it has stopped writing to them.
  virtual void fetch(const Pieces& pieces, FetchOptions options, Done done) = 0;
};

}  // namespace hepdeck
