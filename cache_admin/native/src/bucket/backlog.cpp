#include "bucket/backlog.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "bucket/background.hpp"
#include "bucket/filler.hpp"

namespace hepdeck::bucket {
namespace {
constexpr std::uint64_t kLongBacklog = 64UL << 20;
constexpr std::uint64_t kLongestBacklog = 256UL << 20;
}  // namespace

Backlog& Backlog::current() { return of_this_process<Backlog>(); }

void Backlog::enlist(const std::shared_ptr<Filler>& filler) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(fillers_, [](const auto& known) { return known.expired(); });
  fillers_.push_back(filler);
}

bool Backlog::reserve(std::uint64_t bytes) {
  // Only now, after the first request, so that this runs before the handler that stops the HTTP client.
  static std::atomic<bool> registered = false;
  if (!registered.exchange(true)) std::ignore = std::atexit([] { current().finish(); });
  const std::scoped_lock lock(mutex_);
  if (ending_ || bytes_ + bytes > kLongestBacklog) return false;
  bytes_ += bytes;
  return true;
}

void Backlog::release(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  bytes_ -= bytes;
  shortened_.notify_all();
}

bool Backlog::is_long() const {
  const std::scoped_lock lock(mutex_);
  return bytes_ > kLongBacklog;
}

bool Backlog::shorten(Clock::duration patience) {
  if (!is_long()) return true;
  // Many open files may each hold too little to have begun.
  const auto all = fillers();
  std::uint64_t gathering = 0;
  for (const auto& filler : all) gathering += filler->gathered();
  if (gathering > kLongBacklog / 2) std::ranges::for_each(all, &Filler::flush);
  std::unique_lock lock(mutex_);
  return shortened_.wait_for(lock, patience, [&] { return bytes_ <= kLongBacklog; });
}

std::vector<std::shared_ptr<Filler>> Backlog::fillers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Filler>> alive;
  for (const auto& known : fillers_) {
    if (auto filler = known.lock()) alive.push_back(std::move(filler));
  }
  return alive;
}

void Backlog::finish() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  try {
    const auto deadline = Clock::now() + kLongestClose;
    const auto all = fillers();
    for (const auto& filler : all) filler->finish([] {});
    for (const auto& filler : all) filler->wait_until(deadline);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the bytes are lost to the cache, and the exit goes on
  }
}

}  // namespace hepdeck::bucket
