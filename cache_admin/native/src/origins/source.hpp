// The interface of a source: an origin that XrdCl cannot reach by itself, such as an HTTP server or a mount.
#pragma once

#include "read/identity.hpp"
#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

/// A source's errors are of type `Status`, with a message that does not hold the URL. It calls back on XrdCl's threads.
/// If the file has changed since it was opened, a fetch fails instead of returning the new bytes.
class Source : public Origin {
 public:
  struct Opening {
    Status status;
    /// The identity's address and head are not set.
    Identity identity = {};
  };
  using Opened = std::function<void(const Opening&)>;

  /// Asks the origin whether this user may read the file, and what state it is in.
  virtual void open(Opened opened) = 0;
};

/// Returns the error for an origin that did not answer at all, as opposed to one that refused.
inline Status unreachable(const std::string& cause) {
  return {XrdCl::stError, XrdCl::errConnectionError, 0, "The origin cannot be reached: " + cause};
}
inline bool is_unreachable(const Status& status) { return status.code == XrdCl::errConnectionError; }

inline Status changed_while_read() {
  return {XrdCl::stError, XrdCl::errDataError, 0, "The file changed while it was being read"};
}

inline Outcome outcome_of(const Status& status) {
  return status.IsOK() ? Outcome{} : Outcome{.kind = Outcome::Kind::kFailed, .error = status};
}

}  // namespace hepdeck
