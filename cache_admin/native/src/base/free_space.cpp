#include "base/free_space.hpp"

#include <sys/quota.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <filesystem>

#include "base/disk.hpp"

namespace hepdeck {
namespace {

// quotactl_fd(2), of Linux 5.14, is newer than conda's kernel headers. Its number is the same on x86-64 and Arm.
constexpr long kQuotactlFd = 443;
constexpr std::uint64_t kQuotaBlock = 1024;

Descriptor nearest_directory(std::filesystem::path path) {
  for (;; path = path.parent_path()) {
    Descriptor directory((path / ".").string(), O_RDONLY | O_DIRECTORY);
    if (directory || errno != ENOENT || !path.has_relative_path()) return directory;
  }
}

// Project quotas of ext4 and XFS show here, as the size of the disk.
Space disk_space(const Descriptor& directory) {
  struct statvfs disk{};
  if (::fstatvfs(directory.number(), &disk) != 0 || disk.f_blocks == 0) return {};
  return {.size = disk.f_blocks * disk.f_frsize, .free = disk.f_bavail * disk.f_frsize};
}

Space quota_space(const Descriptor& directory, dev_t device, unsigned type, unsigned id) {
  dqblk quota{};
  const auto command = static_cast<int>(QCMD(static_cast<unsigned>(Q_GETQUOTA), type));
  if (::syscall(kQuotactlFd, directory.number(), command, id, &quota) != 0) {
    if (errno != ENOSYS) return {};
    const std::string node = "/dev/block/" + std::to_string(major(device)) + ':' + std::to_string(minor(device));
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast)
    if (::quotactl(command, node.c_str(), static_cast<int>(id), reinterpret_cast<char*>(&quota)) != 0) return {};
  }
  // Past the soft limit, writes fail once a grace period is over.
  const std::uint64_t size = kQuotaBlock * (quota.dqb_bsoftlimit != 0 ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit);
  if (size == 0) return {};
  return {.size = size, .free = size - std::min(size, quota.dqb_curspace)};
}

Space tighter(const Space& one, const Space& other) {
  const std::uint64_t filling = std::min(one.free, other.free);
  return other.shortfall(filling) > one.shortfall(filling) ? other : one;
}

}  // namespace

FreeSpace free_space(const std::string& directory) {
  const Descriptor nearest = nearest_directory(directory);
  const auto status = nearest ? nearest.status() : std::nullopt;
  if (!status) return {};
  const gid_t group = (status->st_mode & S_ISGID) != 0 ? status->st_gid : ::getegid();
  const Space for_group = tighter(disk_space(nearest), quota_space(nearest, status->st_dev, GRPQUOTA, group));
  return {.for_group = for_group,
          .for_user = tighter(for_group, quota_space(nearest, status->st_dev, USRQUOTA, ::geteuid()))};
}

}  // namespace hepdeck
