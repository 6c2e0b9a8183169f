#include "origins/mount_source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

namespace hepdeck {
namespace {

Status failure_of(int error) {
  const std::string cause = std::generic_category().message(error);
  return mount_is_down(error) ? unreachable(cause) : Status(XrdCl::stError, XrdCl::errOSError, 0, cause);
}

std::string text_of(const timespec& time) { return std::to_string(time.tv_sec) + '.' + std::to_string(time.tv_nsec); }

}  // namespace

bool mount_is_down(int error) {
  return error == EIO || error == ENOTCONN || error == ESTALE || error == ETIMEDOUT || error == EHOSTDOWN ||
         error == EHOSTUNREACH || error == ENETUNREACH || error == ENETDOWN || error == ECONNREFUSED ||
         error == ECONNABORTED;
}

MountSource::~MountSource() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void MountSource::open(Opened opened) {
  post([self = shared_from_this(), opened = std::move(opened)] { opened(self->open_now()); });
}

void MountSource::fetch(const Pieces& pieces, FetchOptions /*options*/, Done done) {
  post([self = shared_from_this(), pieces, done = std::move(done)] { done(outcome_of(self->read_now(pieces))); });
}

Source::Opening MountSource::open_now() {
  // NFS revalidates its attributes at an open, and not at a stat. O_NONBLOCK is for a pipe that has a file's name.
  descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0 || fstat(descriptor_, &opened_) != 0) return failed_opening(failure_of(errno));
  if (!S_ISREG(opened_.st_mode)) return {.status = failure_of(S_ISDIR(opened_.st_mode) ? EISDIR : EINVAL)};
  // Turn off the kernel's read-ahead: the bytes between the wanted columns should not cross the network.
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM);
  Identity identity;
  identity.size = static_cast<std::uint64_t>(opened_.st_size);
  identity.modified = static_cast<std::uint64_t>(opened_.st_mtim.tv_sec);
  // The stamp leaves out the inode: hosts that share a cache may number the files of a FUSE mount differently.
  identity.stamp = hash64(bytes_of(text_of(opened_.st_mtim) + ' ' + text_of(opened_.st_ctim)));
  identity.has_exact_time = opened_.st_mtim.tv_nsec != 0 || opened_.st_ctim.tv_nsec != 0;
  return {.status = {}, .identity = identity};
}

Status MountSource::read_now(const Pieces& pieces) const {
  // This advice lets the filesystem ask its server for all pieces at once.
  for (const Piece& piece : pieces) {
    posix_fadvise(descriptor_, static_cast<off_t>(piece.start), static_cast<off_t>(piece.data.size()),
                  POSIX_FADV_WILLNEED);
  }
  for (Piece rest : pieces) {
    while (!rest.data.empty()) {
      const ssize_t count = pread(descriptor_, rest.data.data(), rest.data.size(), static_cast<off_t>(rest.start));
      if (count == 0) return changed_while_read();
      if (count < 0 && errno != EINTR) return failure_of(errno);
      if (count > 0) rest = rest.part(rest.start + static_cast<std::uint64_t>(count), rest.stop());
    }
  }
  // The change time is not compared: it also moves when another file takes this one's name, which leaves these bytes
  // alone.
  struct stat now = {};
  if (fstat(descriptor_, &now) != 0) return failure_of(errno);
  const bool same = now.st_size == opened_.st_size && text_of(now.st_mtim) == text_of(opened_.st_mtim);
  return same ? Status() : changed_while_read();
}

}  // namespace hepdeck
