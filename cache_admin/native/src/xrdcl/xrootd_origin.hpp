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

}  // namespace hepdeck
