#include "journal/control.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <thread>
#include <tuple>

#include "journal/layout.hpp"

namespace hepdeck {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kMagic = "HEPDECKJ";
// Each part of the file ends with a hash of all the bytes before. Every format version keeps the first part.
constexpr std::size_t kHeaderEnd = 40;
constexpr std::size_t kTotalsEnd = 80;
constexpr std::size_t kCeilingEnd = 104;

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
  for (const std::uint64_t field : {control.ceiling, control.ceiling_at}) put_fixed(bytes, field);
  put_fixed(bytes, hash64(bytes));
  return bytes;
}

std::optional<Control> read_from(const Descriptor& file) {
  Bytes bytes(kCeilingEnd);
  // A shorter file leaves zeros, which fail their part's hash.
  std::ignore = file.read(0, bytes);
  const auto matches = [&](const Control& control, std::size_t end) {
    return std::ranges::equal(ByteView(bytes).first(end), ByteView(encode(control)).first(end));
  };
  Cursor in(ByteView(bytes).subspan(kMagic.size()));
  const Control header{.version = in.fixed(), .limit = in.fixed(), .usage = in.fixed()};
  if (!matches(header, kHeaderEnd)) return std::nullopt;
  in.fixed();
  Control with_totals = header;
  with_totals.chosen_low_watermark = in.fixed();
  with_totals.traffic = {.hit = in.fixed(), .missed = in.fixed()};
  with_totals.pinned_full_at = in.fixed();
  if (!matches(with_totals, kTotalsEnd)) return header;
  in.fixed();
  Control whole = with_totals;
  whole.ceiling = in.fixed();
  whole.ceiling_at = in.fixed();
  return matches(whole, kCeilingEnd) ? whole : with_totals;
}

Descriptor open_or_create(const std::string& directory, const Access& access) {
  const std::string path = child_path(directory, kControlName);
  for (int attempt = 0; attempt < 4; ++attempt) {
    if (Descriptor file(path, O_RDWR); file) return file;
    if (errno == EACCES && access.group) {
      // Another member has created the file, and may have died before giving it to the group.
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

std::uint64_t seconds_now() { return static_cast<std::uint64_t>(std::time(nullptr)); }

bool is_within(std::uint64_t seconds, std::uint64_t time) {
  const std::uint64_t now = seconds_now();
  return std::max(now, time) - std::min(now, time) < seconds;
}

Control Control::under_ceiling() const {
  Control lowered = *this;
  if (is_within(kCeilingSeconds, ceiling_at)) lowered.limit = std::min(limit, ceiling);
  return lowered;
}

std::optional<Control> read_control(const std::string& directory) {
  return read_from(Descriptor(child_path(directory, kControlName), O_RDONLY));
}

ControlUpdate::ControlUpdate(const std::string& directory, const std::optional<Access>& creating,
                             std::chrono::milliseconds lock_timeout)
    : file_(creating ? open_or_create(directory, *creating) : Descriptor(child_path(directory, kControlName), O_RDWR)) {
  const auto deadline = std::chrono::steady_clock::now() + lock_timeout;
  while (file_ && !busy_ && file_.try_lock(LOCK_EX) == Lock::kBusy) {
    std::this_thread::sleep_for(500us);
    busy_ = std::chrono::steady_clock::now() > deadline;
  }
  // Give an empty file to the group now. If its creator was this user and died before doing so, writing to it would
  // make the cache private.
  const auto status = file_.status();
  if (creating && status && status->st_size == 0) std::ignore = creating->grant(file_, Access::kSharedFile);
}

ControlUpdate::~ControlUpdate() {
  if (*this) file_.unlock();
}

std::optional<Control> ControlUpdate::read() const { return read_from(file_); }

bool ControlUpdate::write(const Control& control) const { return file_.write(0, encode(control)); }

}  // namespace hepdeck
