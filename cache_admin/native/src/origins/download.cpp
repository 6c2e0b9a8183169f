#include "origins/download.hpp"

#include <unistd.h>

#include <cstdlib>
#include <system_error>
#include <utility>

namespace hepdeck {
namespace {

// The file is unlinked at once, so nothing is left if the process is killed.
Descriptor temporary_file() {
  const char* directory = std::getenv("TMPDIR");
  std::string path = child_path(directory != nullptr && *directory != '\0' ? directory : "/tmp", "hepdeck-XXXXXX");
  const int made = mkostemp(path.data(), O_CLOEXEC);
  if (made < 0) return {};
  Descriptor file(path, O_RDWR);
  unlink(path.c_str());
  ::close(made);
  return file;
}

Status without_room(int error) {
  return {XrdCl::stError, XrdCl::errOSError, 0,
          "HTTP failed: the origin sends only whole files, and TMPDIR cannot hold this one: " +
              std::generic_category().message(error)};
}

}  // namespace

Download::~Download() { counters_->add(Count::kUnused, size_ - std::min<std::uint64_t>(size_, used_)); }

void Download::await(HttpSession& session, std::function<void(const Status&)> then) {
  std::unique_lock lock(mutex_);
  if (const auto result = result_) {
    lock.unlock();
    then(*result);
    return;
  }
  waiting_.push_back(std::move(then));
  if (waiting_.size() > 1) return;
  lock.unlock();
  file_ = temporary_file();
  disk_error_ = file_ ? 0 : errno;
  HttpRequest request;
  request.receive = [self = shared_from_this()](const HttpResponse& so_far, ByteView part) {
    return self->append(so_far, part);
  };
  session.send(std::move(request), [self = shared_from_this()](HttpResponse& response) { self->end(response); });
}

bool Download::append(const HttpResponse& so_far, ByteView part) {
  if (so_far.status != 200 || disk_error_ != 0) return false;
  // The session may send the request again, so the position comes from the response.
  if (!file_.write(so_far.received, part)) disk_error_ = errno;
  size_ = so_far.received + part.size();
  return disk_error_ == 0;
}

void Download::end(HttpResponse& response) {
  response_ = std::move(response);
  Status status = response_.status == 200 ? Status() : failure_of(response_);
  if (disk_error_ != 0) status = without_room(disk_error_);
  std::unique_lock lock(mutex_);
  result_ = status;
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& then : waiting) then(status);
}

Bytes Download::head(std::uint64_t most) const {
  Bytes bytes(std::min(most, size_));
  return file_.read(0, bytes) ? bytes : Bytes();
}

Status Download::read(const Pieces& pieces) {
  for (const Piece& piece : pieces) {
    if (!file_.read(piece.start, piece.data)) return without_room(errno);
  }
  used_ += total_size(pieces);
  return {};
}

}  // namespace hepdeck
