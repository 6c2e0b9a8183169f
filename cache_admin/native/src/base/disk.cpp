#include "base/disk.hpp"

#include <dirent.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

namespace hepdeck {
namespace {

template <typename Span, typename Call>
bool transfer_all(int fd, std::uint64_t position, Span rest, Call call) {
  while (!rest.empty()) {
    const ssize_t count = call(fd, rest.data(), rest.size(), static_cast<off_t>(position));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    position += static_cast<std::uint64_t>(count);
    rest = rest.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

struct CloseDirectory {
  void operator()(DIR* directory) const { ::closedir(directory); }
};

}  // namespace

// O_NONBLOCK does nothing to a regular file, and keeps a stray FIFO from stopping the reader.
Descriptor::Descriptor(const std::string& path, int flags)
    : fd_(::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::optional<struct stat> Descriptor::status() const {
  struct stat status{};
  if (::fstat(fd_, &status) != 0) return std::nullopt;
  return status;
}

bool Descriptor::read(std::uint64_t position, std::span<std::byte> out) const {
  return transfer_all(fd_, position, out, ::pread);
}

bool Descriptor::write(std::uint64_t position, ByteView bytes) const {
  // Batch systems may limit the size of files, and a write past that limit kills the process with SIGXFSZ.
  rlimit largest{};
  if (::getrlimit(RLIMIT_FSIZE, &largest) == 0 && position + bytes.size() > largest.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  return transfer_all(fd_, position, bytes, ::pwrite);
}

bool Descriptor::truncate(std::uint64_t size) const { return ::ftruncate(fd_, static_cast<off_t>(size)) == 0; }

bool Descriptor::flush() const {
  const int copy = ::fcntl(fd_, F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && ::close(copy) == 0;
}

Lock Descriptor::try_lock(int kind) const {
  if (::flock(fd_, kind | LOCK_NB) == 0) return Lock::kTaken;
  return errno == EWOULDBLOCK || errno == EINTR ? Lock::kBusy : Lock::kUnsupported;
}

void Descriptor::unlock() const { ::flock(fd_, LOCK_UN); }

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

std::vector<std::string> names_in(const std::string& directory) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, CloseDirectory> listing(::opendir(directory.c_str()));
  if (!listing) return names;
  while (const dirent* item = ::readdir(listing.get())) {
    const std::string_view name = item->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

bool make_directories(const std::string& path) {
  const auto make = [](const std::string& directory) {
    return ::mkdir(directory.c_str(), 0700) == 0 || errno == EEXIST;
  };
  if (make(path)) return true;
  if (errno != ENOENT) return false;
  for (auto slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    make(path.substr(0, slash));
  }
  return make(path);
}

}  // namespace hepdeck
