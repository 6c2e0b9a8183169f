#include "journal/quota.hpp"

#include <unistd.h>

#include <algorithm>

#include "journal/eviction.hpp"

namespace hepdeck {

bool Quota::reserve(std::uint64_t bytes, const std::string& entry) {
  if (credited_process_.exchange(::getpid()) != ::getpid()) credit_ = 0;
  for (std::uint64_t credit = credit_; credit >= bytes;) {
    if (credit_.compare_exchange_weak(credit, credit - bytes)) return true;
  }
  const std::uint64_t amount = std::max(bytes, step());
  if (!charge({.bytes = amount, .entry = entry})) return false;
  // Older credit is dropped: a scan since then may have forgotten it.
  credit_ = amount - bytes;
  return true;
}

std::uint64_t Quota::step() const { return std::clamp(limit_ / 256, kBlockSize, kMaxPayload); }

bool Quota::reserve_copy(std::uint64_t bytes, const std::string& entry) {
  return bytes <= limit_ / 10 ? reserve(bytes, entry) : charge({.bytes = bytes, .entry = entry, .may_evict = false});
}

void Quota::settle(std::optional<std::uint64_t> limit) { charge({.new_limit = limit}); }

bool Quota::charge(const Charge& request) {
  if (Clock::now() < retry_at_.load()) return false;
  const ControlUpdate update(directory_);
  if (update.busy()) retry_at_ = Clock::now() + std::chrono::seconds(10);
  if (!update) return false;
  const auto stored = update.read();
  Control control = stored.value_or(Control{.limit = limit_});
  if (control.version != kFormatVersion) return false;
  control.limit = request.new_limit.value_or(control.limit);
  limit_ = control.limit;
  if (request.bytes > control.limit) return false;

  const auto fits = [&] { return control.usage <= control.limit - request.bytes; };
  if (!stored || (!fits() && request.may_evict)) {
    const std::uint64_t low_mark = control.limit - (control.limit / 10);
    const std::uint64_t target = request.may_evict ? low_mark - std::min(low_mark, request.bytes) : control.limit;
    control.usage = sweep(directory_, target, request.entry);
  }
  const bool granted = fits();
  if (granted) control.usage += request.bytes;
  return update.write(control) && granted;
}

}  // namespace hepdeck
