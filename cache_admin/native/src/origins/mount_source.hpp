// A file on a slow mounted filesystem as an origin.
#pragma once

#include <sys/stat.h>

#include "origins/source.hpp"

namespace hepdeck {

/// Whether an errno means that a mount has lost its server, as opposed to a problem with the file.
bool mount_is_down(int error);

class MountSource final : public Source, public std::enable_shared_from_this<MountSource> {
 public:
  explicit MountSource(std::string path) : path_(std::move(path)) {}
  MountSource(const MountSource&) = delete;
  MountSource& operator=(const MountSource&) = delete;
  ~MountSource() override;

  void open(Opened opened) override;
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  Opening open_now();
  [[nodiscard]] Status read_now(const Pieces& pieces) const;

  std::string path_;
  int descriptor_ = -1;
  struct stat opened_ = {};
};

}  // namespace hepdeck
