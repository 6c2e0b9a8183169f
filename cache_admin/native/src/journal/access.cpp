#include "journal/access.hpp"

#include <unistd.h>

#include <cerrno>

#include "journal/layout.hpp"

namespace hepdeck {

std::optional<Access> Access::of(const std::string& directory) {
  // The control file's mode decides, so that a change to the directory alone cannot open a private cache. An empty
  // control file is still being created.
  if (const auto control = status_of(child_path(directory, kControlName)); control && control->st_size > 0) {
    return S_ISREG(control->st_mode) && (control->st_mode & S_IWGRP) != 0 ? Access{control->st_gid} : Access{};
  }
  const auto status = status_of(child_path(directory, "."));
  if (!status) return std::nullopt;
  return (status->st_mode & ALLPERMS) == kSharedDirectory ? Access{status->st_gid} : Access{};
}

bool Access::make_directory(const std::string& path) const {
  if (!group) return make_directories(path);
  const auto make = [&](const std::string& directory) {
    if (::mkdir(directory.c_str(), 0700) != 0) return errno == EEXIST;
    if (grant(Descriptor(directory, O_RDONLY | O_DIRECTORY), kSharedDirectory)) return true;
    const int cause = errno;
    ::rmdir(directory.c_str());
    errno = cause;
    return false;
  };
  if (make(path)) return true;
  if (errno != ENOENT) return false;
  for (auto slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    make(path.substr(0, slash));
  }
  return make(path);
}

Descriptor Access::create(const std::string& path) const {
  Descriptor file(path, O_RDWR | O_CREAT | O_EXCL);
  if (!file || grant(file, kSharedFile)) return file;
  const int cause = errno;
  ::unlink(path.c_str());
  errno = cause;
  return {};
}

Descriptor Access::create_in(const std::string& entry_path, std::string_view name) const {
  // Eviction can remove the directory between any two steps.
  for (int attempt = 0; attempt < 4; ++attempt) {
    if (!make_directory(entry_path) && errno != ENOENT) break;
    if (Descriptor file = create(child_path(entry_path, name))) return file;
    if (errno == EACCES && group) {
      // Another member has created the directory, and may have died before giving it to the group. If so, it is empty.
      ::rmdir(entry_path.c_str());
      errno = EACCES;
    } else if (errno != ENOENT) {
      break;
    }
  }
  return {};
}

bool Access::grant(const Descriptor& item, mode_t mode) const {
  if (!group) return true;
  const auto status = item ? item.status() : std::nullopt;
  if (!status) return false;
  // Set the group first: until then the mode would let in the wrong group.
  if (status->st_gid != *group && ::fchown(item.number(), static_cast<uid_t>(-1), *group) != 0) return false;
  return ::fchmod(item.number(), mode) == 0;
}

}  // namespace hepdeck
