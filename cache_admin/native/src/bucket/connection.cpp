#include "bucket/connection.hpp"

#include <algorithm>
#include <cstdlib>

#include "bucket/format/layout.hpp"
#include "bucket/s3/s3.hpp"
#include "bucket/thread_pools.hpp"

namespace hepdeck::bucket {
namespace {

constexpr int kMostSlowAnswers = 3;

std::uint64_t number_in(const Settings& settings, const std::string& name) {
  return std::strtoull(settings[name].c_str(), nullptr, 10);
}

}  // namespace

bool Backoff::begin(Clock::duration at_least) {
  const auto now = Clock::now();
  auto end = end_.load();
  if (now < end) return false;
  const auto shortest = std::clamp<Clock::duration>(at_least, std::chrono::seconds(1), longest_);
  const auto length = now - end > longest_ ? shortest : std::clamp(2 * length_.load(), shortest, longest_);
  if (!end_.compare_exchange_strong(end, now + length)) return false;
  length_ = length;
  return true;
}

Connection::Connection(const Settings& settings, std::shared_ptr<Counters> counters)
    : counters_(std::move(counters)),
      limits_{.limit = number_in(settings, "HEPDECK_BUCKET_LIMIT"),
              .low_watermark = number_in(settings, "HEPDECK_BUCKET_LOW_WATERMARK")},
      timeout_(std::chrono::milliseconds(number_in(settings, "HEPDECK_BUCKET_TIMEOUT_MS"))),
      objects_(std::make_unique<S3>(settings, timeout_)) {}

bool Connection::is_readable() {
  if (!down_) return true;
  if (probe_backoff_.begin()) {
    thread_pools().readers.run([self = shared_from_this()] {
      const auto started = Clock::now();
      self->objects_->list(kControlKey, [](const ObjectInfo&) {});
      if (!self->was_slow(started, 0)) self->down_ = false;
    });
  }
  return false;
}

bool Connection::try_reading(const std::function<std::uint64_t()>& action) {
  if (!is_readable()) {
    counters_->add(Count::kFaults);
    return false;
  }
  const auto started = Clock::now();
  bool succeeded = false;
  try {
    const std::uint64_t bytes = action();
    succeeded = true;
    slow_answers_ = was_slow(started, bytes) ? slow_answers_ + 1 : 0;
  } catch (...) {
    counters_->add(Count::kFaults);
  }
  if (!succeeded || slow_answers_ >= kMostSlowAnswers) {
    slow_answers_ = 0;
    probe_backoff_.begin();
    down_ = true;
  }
  return succeeded;
}

// Slow responses count too: a store that always answers just within its timeout would stall every read.
bool Connection::was_slow(Clock::time_point started, std::uint64_t bytes) const {
  return Clock::now() - started > (timeout_ / 5) + transfer_time(bytes);
}

}  // namespace hepdeck::bucket
