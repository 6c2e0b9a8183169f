// Files and directories on the cache's disk. Nothing here follows a symbolic link in the last part of a path.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <utility>

#include "base/bytes.hpp"

namespace hepdeck {

enum class Lock : std::uint8_t { kTaken, kBusy, kUnsupported };

/// An open file or directory. Failures are return values, with errno set.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const std::string& path, int flags);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int number() const { return fd_; }
  [[nodiscard]] std::optional<struct stat> status() const;
  /// Returns whether all of `out` was filled.
  [[nodiscard]] bool read(std::uint64_t position, std::span<std::byte> out) const;
  /// Returns whether all of `bytes` was written.
  [[nodiscard]] bool write(std::uint64_t position, ByteView bytes) const;
  [[nodiscard]] bool truncate(std::uint64_t size) const;
  /// Returns whether the filesystem accepted all writes. NFS and AFS may refuse bytes only when a file is closed.
  [[nodiscard]] bool flush() const;
  /// Calls flock(2) with LOCK_SH or LOCK_EX, without waiting.
  [[nodiscard]] Lock try_lock(int kind) const;
  /// Releases the lock. Closing does not release it while a forked child holds a copy of the descriptor.
  void unlock() const;

 private:
  int fd_ = -1;
};

std::optional<struct stat> status_of(const std::string& path);
/// Returns the names in a directory, or none if it cannot be read.
std::vector<std::string> names_in(const std::string& directory);
/// Creates `path` and its missing parents with mode 0700. Directories that exist are left as they are.
bool make_directories(const std::string& path);

inline std::string child_path(const std::string& directory, std::string_view name) {
  return (directory + '/').append(name);
}
inline std::uint64_t allocated_bytes(const struct stat& status) {
  return static_cast<std::uint64_t>(status.st_blocks) * 512;
}

}  // namespace hepdeck
