#include "read/counters.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <ctime>

#include "base/disk.hpp"

namespace hepdeck {

static_assert(std::atomic_ref<std::uint64_t>::is_always_lock_free, "other processes add to the same words");

Counters::Counters(const std::string& path) {
  if (path.empty()) return;
  if (const auto slash = path.rfind('/'); slash != std::string::npos) make_directories(path.substr(0, slash));
  const Descriptor file(path, O_RDWR | O_CREAT);
  // With a hole in the file, the first addition on a full disk would be a SIGBUS.
  if (!file || ::posix_fallocate(file.number(), 0, sizeof(Slots)) != 0) return;
  void* mapped = ::mmap(nullptr, sizeof(Slots), PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
  if (mapped != MAP_FAILED) slots_ = static_cast<Slots*>(mapped);
}

Counters::~Counters() {
  if (slots_ != &own_) ::munmap(slots_, sizeof(Slots));
}

void Counters::add(Count count, std::uint64_t amount) noexcept {
  std::atomic_ref(slots_->counts[static_cast<std::size_t>(count)]).fetch_add(amount);
}

void Counters::note(Note note, std::string_view text) noexcept {
  TimedText written{.time = std::time(nullptr), .text = {}};
  std::ranges::copy(text.substr(0, written.text.size()), written.text.begin());
  slots_->notes[static_cast<std::size_t>(note)] = written;
}

}  // namespace hepdeck
