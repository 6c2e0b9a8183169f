#include "journal/pins.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <tuple>

#include "base/free_space.hpp"
#include "journal/eviction.hpp"
#include "journal/layout.hpp"
#include "journal/setup.hpp"

namespace hepdeck {
namespace {

// Changing a directory moves its time, which would count as a use. Only the directory's owner can put the time back.
void restore_last_use(const std::string& path, const std::optional<struct stat>& before) {
  if (!before) return;
  const std::array times{before->st_atim, before->st_mtim};
  ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

void clear_pinned_full_time(const std::string& directory) {
  const ControlUpdate update(directory);
  auto control = update ? update.read() : std::nullopt;
  if (control && std::exchange(control->pinned_full_at, 0) != 0) std::ignore = update.write(*control);
}

}  // namespace

void pin(const std::string& directory, const std::string& address) {
  const std::string entry = entry_name(address);
  const std::string path = child_path(directory, entry);
  if (pinned_address(path) == address) return;
  const auto before = status_of(path);
  errno = ENOTDIR;
  if (before && !S_ISDIR(before->st_mode)) throw cache_failure(directory, "cannot store a pin in " + entry);

  Quota quota(directory, kDefaultLimit);
  const std::uint64_t room = ((before ? 1 : 2) + (address.size() / kDiskBlock)) * kDiskBlock;
  if (!quota.reserve_exactly(room, entry) && !before && ControlUpdate(directory)) {
    const bool disk_is_full = free_space(directory).for_user.shortfall(room) > 0;
    throw std::runtime_error("The cache " + directory +
                             (disk_is_full ? " has no room: its disk or quota is nearly full."
                                           : " is full of pinned files. Unpin some, or raise its limit."));
  }
  Descriptor file = quota.access().create_in(path, kPinName);
  if (!file && errno == EEXIST) file = Descriptor(child_path(path, kPinName), O_WRONLY);
  if (!file || !file.write(0, bytes_of(address)) || !file.truncate(address.size())) {
    throw cache_failure(directory, "cannot store a pin");
  }
  restore_last_use(path, before);
}

void unpin(const std::string& directory, const std::string& entry) {
  const std::string path = child_path(directory, entry);
  const auto before = status_of(path);
  if (!before || !S_ISDIR(before->st_mode)) return;
  if (!status_of(child_path(path, kPinName)) && errno == ENOENT) return;
  if (::unlink(child_path(path, kPinName).c_str()) != 0) {
    if (errno == ENOENT) return;
    throw cache_failure(directory, "cannot remove a pin");
  }
  if (::rmdir(path.c_str()) != 0) restore_last_use(path, before);
  clear_pinned_full_time(directory);
}

void evict(const std::string& directory, const std::string& entry) {
  unpin(directory, entry);
  if (!remove_entry(child_path(directory, entry))) throw cache_failure(directory, "cannot remove " + entry);
}

std::string pinned_address(const std::string& entry_path) {
  const Descriptor file(child_path(entry_path, kPinName), O_RDONLY);
  const auto status = file.status();
  if (!status || std::cmp_greater(status->st_size, kMaxTable)) return {};
  std::string address(static_cast<std::size_t>(status->st_size), '\0');
  const bool valid =
      file.read(0, std::as_writable_bytes(std::span(address))) && entry_path.ends_with(entry_name(address));
  return valid ? address : "";
}

}  // namespace hepdeck
