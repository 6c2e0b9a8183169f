// An XRootD server as an origin.
#pragma once

#include "read/counters.hpp"
#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

/// This origin's errors are of type `Status`.
class XrootdOrigin final : public Origin {
 public:
  /// `file` is open.
  XrootdOrigin(std::shared_ptr<XrdCl::File> file, std::shared_ptr<Counters> counters);

  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  std::shared_ptr<XrdCl::File> file_;
  std::shared_ptr<Counters> counters_;
  XrdCl::URL server_;
};

/// Returns `url` with an "xrdcl.intent" parameter. XrdCl keeps a separate connection for each intent, and does not send
/// the parameter to the server. A connection keeps the credentials that it logged in with, so they are part of the
/// intent.
std::string on_own_connection(const std::string& url);

/// Returns XrdCl's text for `status`, on one line.
std::string describe(const Status& status);
/// Returns `status` with `note` after its message.
Status with_note(Status status, const std::string& note);

}  // namespace hepdeck
