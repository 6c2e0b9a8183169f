#include "journal/control.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>
#include <tuple>

#include "journal/layout.hpp"

namespace hepdeck {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kMagic = "HEPDECKJ";
// The part that every version keeps, and the whole.
constexpr std::size_t kHeaderSize = 40;
constexpr std::size_t kControlSize = 80;

Bytes encode(const Control& control) {
  Bytes bytes;
  put_bytes(bytes, bytes_of(kMagic));
  for (const std::uint64_t field : {control.version, control.limit, control.usage}) put_fixed(bytes, field);
  put_fixed(bytes, hash64(bytes));
  for (const std::uint64_t field :
       {control.chosen_low_watermark, control.traffic.hit, control.traffic.missed, control.pinned_full_at}) {
    put_fixed(bytes, field);
  }
  put_fixed(bytes, hash64(bytes));
  return bytes;
}

std::optional<Control> read_from(const Descriptor& file) {
  Bytes bytes(kControlSize);
  if (!file.read(0, bytes) && !file.read(0, std::span(bytes).first(kHeaderSize))) return std::nullopt;
  Cursor in(ByteView(bytes).subspan(kMagic.size()));
  const Control header{.version = in.fixed(), .limit = in.fixed(), .usage = in.fixed()};
  if (!std::equal(bytes.begin(), bytes.begin() + kHeaderSize, encode(header).begin())) return std::nullopt;
  in.fixed();
  Control whole = header;
  whole.chosen_low_watermark = in.fixed();
  whole.traffic = {.hit = in.fixed(), .missed = in.fixed()};
  whole.pinned_full_at = in.fixed();
  return encode(whole) == bytes ? whole : header;
}

Descriptor open_or_create(const std::string& directory, const Access& access) {
  const std::string path = child_path(directory, kControlName);
  for (int attempt = 0; attempt < 4; ++attempt) {
    if (Descriptor file(path, O_RDWR); file) return file;
    if (errno == EACCES && access.group) {
      // Another member has created it, and may have died before giving it to the group.
      const auto status = status_of(path);
      if (status && status->st_size == 0) ::unlink(path.c_str());
    } else if (errno != ENOENT) {
      break;
    }
    if (!access.make_directory(directory)) break;
    if (Descriptor file = access.create(path)) return file;
  }
  return {};
}

}  // namespace

std::optional<Control> read_control(const std::string& directory) {
  return read_from(Descriptor(child_path(directory, kControlName), O_RDONLY));
}

ControlUpdate::ControlUpdate(const std::string& directory, const std::optional<Access>& creating,
                             std::chrono::milliseconds patience)
    : file_(creating ? open_or_create(directory, *creating) : Descriptor(child_path(directory, kControlName), O_RDWR)) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (file_ && !busy_ && file_.try_lock(LOCK_EX) == Lock::kBusy) {
    std::this_thread::sleep_for(500us);
    busy_ = std::chrono::steady_clock::now() > deadline;
  }
  // Content would make the cache private, if its creator was the same user and died before this step.
  const auto status = file_.status();
  if (creating && status && status->st_size == 0) std::ignore = creating->grant(file_, Access::kSharedFile);
}

ControlUpdate::~ControlUpdate() {
  if (*this) file_.unlock();
}

std::optional<Control> ControlUpdate::read() const { return read_from(file_); }

bool ControlUpdate::write(const Control& control) const { return file_.write(0, encode(control)); }

}  // namespace hepdeck
