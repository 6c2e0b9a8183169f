// The interface of a source: one copy of a file, at an XRootD server, an HTTP server or a mount.
#pragma once

#include "read/identity.hpp"
#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

/// A source's errors are of type `Status`, with a message that does not hold the URL. It calls back on XrdCl's threads.
/// It never goes on to another copy by itself, which might be of another version. The first fetch must be of the
/// file's `Sample`.
class Source : public Origin {
 public:
  struct Opening {
    Status status;
    /// Only the identity's size, times and server are set.
    Identity identity = {};
    /// Whether the failure is one that offline use applies to: no server that has the file has answered.
    bool is_outage = false;
    /// Whether a part of the file can be read without the rest.
    bool has_ranges = true;
    /// Whether the file was not opened, since that would recall it from tape, and the cache has bytes of it.
    bool is_on_tape = false;
  };
  using Opened = std::function<void(const Opening&)>;

  /// Asks the origin whether this user may read the file, and what state it is in.
  virtual void open(Opened opened) = 0;
  /// Returns "host:port" of the server that the origin has redirected to, or nothing if it has not.
  [[nodiscard]] virtual std::string redirected_to() const { return {}; }
  /// Returns the open file, if it is XrdCl's.
  [[nodiscard]] virtual std::shared_ptr<XrdCl::File> xrootd_file() const { return nullptr; }
};

/// Returns the error for an origin that did not answer at all, as opposed to one that refused.
inline Status unreachable(const std::string& cause) {
  return {XrdCl::stError, XrdCl::errConnectionError, 0, "The origin cannot be reached: " + cause};
}

/// Returns the opening of an HTTP server's or a mount's file that has failed.
inline Source::Opening failed_opening(const Status& status) {
  return {.status = status, .is_outage = status.code == XrdCl::errConnectionError};
}

inline Status changed_while_read() {
  return {XrdCl::stError, XrdCl::errDataError, 0, "The file changed while it was being read"};
}

inline Outcome outcome_of(const Status& status) {
  return status.IsOK() ? Outcome{} : Outcome{.kind = Outcome::Kind::kFailed, .error = status};
}

inline Status status_of(const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::kFailed) return std::any_cast<Status>(outcome.error);
  return outcome.kind == Outcome::Kind::kShort ? changed_while_read() : Status();
}

}  // namespace hepdeck
