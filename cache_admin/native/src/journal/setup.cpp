#include "journal/setup.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "journal/layout.hpp"

namespace hepdeck {
namespace {

std::runtime_error refusal(const std::string& directory, const std::string& why) {
  return std::runtime_error("The cache " + directory + " " + why);
}

void check_may_share(const std::string& directory, const struct stat& status, gid_t group) {
  const std::optional<gid_t> present = Access::of(directory).value_or(Access{}).group;
  if (present == group) return;
  const std::vector<std::string> names = names_in(directory);
  if (std::ranges::any_of(names, is_entry_name)) {
    throw refusal(directory,
                  (present ? "belongs to another group, with id " + std::to_string(*present) : "is private") +
                      ", and holds files that were not cached for this group. To share it, evict them "
                      "first; or give another directory.");
  }
  const auto is_unrelated = [](const std::string& name) { return name != kControlName && name != "lost+found"; };
  const bool open_already = status.st_gid == group && (status.st_mode & ALLPERMS) == Access::kSharedDirectory;
  if (!open_already && std::ranges::any_of(names, is_unrelated)) {
    throw refusal(directory,
                  "holds other files, which sharing it would open to the group. Give a directory of its own.");
  }
}

void share(const std::string& directory, gid_t group) {
  const Access access{group};
  const std::string id = std::to_string(group);
  const auto failure = [&] {
    return cache_failure(directory, "cannot be given to the group with id " + id +
                                        ". That takes a member of the group who may create the directory, or who owns "
                                        "it; or it must have that group and mode 2770 already");
  };
  if (!access.make_directory(directory)) throw failure();
  const Descriptor opened(child_path(directory, "."), O_RDONLY | O_DIRECTORY);
  const auto status = opened ? opened.status() : std::nullopt;
  if (!status) throw failure();
  check_may_share(directory, *status, group);

  // An inherited ACL would let outsiders into new files, or keep members from writing to them.
  for (const char* list : {"system.posix_acl_default", "system.posix_acl_access"}) {
    ::fremovexattr(opened.number(), list);
  }
  const auto is_granted = [&] {
    const auto now = opened.status();
    return now && now->st_gid == group && (now->st_mode & ALLPERMS) == Access::kSharedDirectory;
  };
  if (!is_granted() && !access.grant(opened, Access::kSharedDirectory)) throw failure();
  // chmod drops the set-group-id bit, and says nothing, for an owner who is not a member.
  errno = EPERM;
  if (!is_granted()) throw failure();
  if (Access::of(directory).value_or(Access{}).group != group &&
      !access.grant(Descriptor(child_path(directory, kControlName), O_RDONLY), Access::kSharedFile)) {
    throw failure();
  }
}

void check_closed_to_outsiders(const std::string& directory) {
  const auto status = status_of(child_path(directory, "."));
  if (status && (status->st_mode & S_IRWXO) != 0 && Access::of(directory).value_or(Access{}).group) {
    throw refusal(directory, "is shared with a group, but is open to everyone. Its owner should give it mode 2770.");
  }
}

// Detects a mount that has failed, or a home that a job has no ticket for. Neither should stop a run.
bool is_inaccessible(const std::string& directory) {
  if (Descriptor(child_path(directory, "."), O_RDONLY | O_DIRECTORY) || errno == ENOENT || errno == ENOTDIR) {
    return false;
  }
  if (errno != EACCES) return true;
  if (status_of(directory)) return false;
  std::filesystem::path above = directory;
  while (above.has_relative_path() && !status_of(above)) above = above.parent_path();
  const auto barrier = status_of(above);
  return !barrier || (barrier->st_mode & ALLPERMS) != Access::kSharedDirectory;
}

}  // namespace

void prepare_journal(const std::string& directory, const Watermarks& watermarks, std::optional<gid_t> group) {
  if (is_inaccessible(directory)) return;
  check_readable(directory);
  const std::uint64_t limit = watermarks.limit.value_or(read_control(directory).value_or(Control{}).limit);
  if (watermarks.low && (*watermarks.low == 0 || *watermarks.low >= limit)) {
    throw refusal(directory, "cannot have a low watermark of " + std::to_string(*watermarks.low) +
                                 " bytes. It must be above 0 and below the limit, " + std::to_string(limit) +
                                 " bytes.");
  }
  if (group) share(directory, *group);
  check_closed_to_outsiders(directory);
  Quota(directory, limit).set_watermarks(watermarks);
}

void check_readable(const std::string& directory) {
  // With "/." this follows a link to a directory, and fails with ENOTDIR if any part of the path is a file.
  if (!Descriptor(child_path(directory, "."), O_RDONLY | O_DIRECTORY)) {
    if (errno == ENOENT) return;
    if (errno == ENOTDIR) throw refusal(directory, "is a file, or lies below one. Give a directory.");
    throw cache_failure(directory, errno == EACCES ? "is not open to you. It may be another user's, or belong to a "
                                                     "group that you are not in"
                                                   : "cannot be read");
  }
  const std::string path = child_path(directory, kControlName);
  if (const auto status = status_of(path);
      status && status->st_size > 0 && !Descriptor(path, O_RDONLY) && errno == EACCES) {
    throw cache_failure(directory, "is another user's, or belongs to a group that you are not in");
  }
  const Control control = read_control(directory).value_or(Control{});
  if (control.version != kFormatVersion) {
    throw refusal(directory, "has format " + std::to_string(control.version) +
                                 ", from a newer hepdeck; this one reads format " + std::to_string(kFormatVersion) +
                                 ". Upgrade hepdeck, or give another directory.");
  }
}

std::runtime_error cache_failure(const std::string& directory, const std::string& what) {
  const std::string cause = std::generic_category().message(errno);
  return refusal(directory, what + " (" + cause + ").");
}

}  // namespace hepdeck
