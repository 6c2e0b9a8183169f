#include "bucket/write/backlog.hpp"

#include "base/per_process.hpp"

namespace hepdeck::bucket {
namespace {
constexpr std::uint64_t kLongestBacklog = 256UL << 20;
}  // namespace

Backlog& Backlog::current() { return per_process<Backlog>(); }

bool Backlog::reserve(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (closed_ || bytes_ + bytes > kLongestBacklog) return false;
  bytes_ += bytes;
  return true;
}

void Backlog::release(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  bytes_ -= bytes;
  shortened_.notify_all();
}

void Backlog::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

bool Backlog::is_long() const {
  const std::scoped_lock lock(mutex_);
  return bytes_ > kLongBacklog;
}

bool Backlog::wait_until_short(Clock::duration timeout) {
  std::unique_lock lock(mutex_);
  return shortened_.wait_for(lock, timeout, [&] { return bytes_ <= kLongBacklog; });
}

}  // namespace hepdeck::bucket
