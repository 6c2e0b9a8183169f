// An XRootD server as an origin.
#pragma once

#include "read/origin.hpp"
#include "xrdcl/calls.hpp"

namespace hepdeck {

/// Its errors are of type `Status`.
class XrootdOrigin final : public Origin {
 public:
  explicit XrootdOrigin(std::shared_ptr<XrdCl::File> file) : file_(std::move(file)) {}

  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  std::shared_ptr<XrdCl::File> file_;
};

/// XrdCl keeps a connection for each intent, and does not send the parameter to the server.
std::string on_own_connection(const std::string& url);

/// What XrdCl would print, on one line.
std::string words_of(const Status& status);
/// The same failure, with `note` after its message.
Status with_note(Status status, const std::string& note);

}  // namespace hepdeck
