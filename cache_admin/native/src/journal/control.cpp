#include "journal/control.hpp"

#include <sys/file.h>

#include <chrono>
#include <thread>

#include "journal/layout.hpp"

namespace hepdeck {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kMagic = "HEPDECKJ";
constexpr std::size_t kControlSize = 40;
// A process that is suspended while it holds the lock must not hold up the others' reads.
constexpr auto kPatience = 2s;

Bytes encode(const Control& control) {
  Bytes bytes;
  put_bytes(bytes, bytes_of(kMagic));
  for (const std::uint64_t field : {control.version, control.limit, control.usage}) put_fixed(bytes, field);
  put_fixed(bytes, hash64(bytes));
  return bytes;
}

std::optional<Control> read_from(const Descriptor& file) {
  Bytes bytes(kControlSize);
  if (!file.read(0, bytes)) return std::nullopt;
  Cursor in(ByteView(bytes).subspan(kMagic.size()));
  const Control control{.version = in.fixed(), .limit = in.fixed(), .usage = in.fixed()};
  if (encode(control) != bytes) return std::nullopt;
  return control;
}

}  // namespace

std::optional<Control> read_control(const std::string& directory) {
  return read_from(Descriptor(child_path(directory, kControlName), O_RDONLY));
}

ControlUpdate::ControlUpdate(const std::string& directory) {
  if (!make_directories(directory)) return;
  file_ = Descriptor(child_path(directory, kControlName), O_RDWR | O_CREAT);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (file_ && !busy_ && file_.try_lock(LOCK_EX) == Lock::kBusy) {
    std::this_thread::sleep_for(500us);
    busy_ = std::chrono::steady_clock::now() > deadline;
  }
}

ControlUpdate::~ControlUpdate() {
  if (*this) file_.unlock();
}

std::optional<Control> ControlUpdate::read() const { return read_from(file_); }

bool ControlUpdate::write(const Control& control) const { return file_.write(0, encode(control)); }

}  // namespace hepdeck
