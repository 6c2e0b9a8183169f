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
  if (Clock::now() < retry_at_.load() || !charge(amount, entry, std::nullopt)) return false;
  // Older credit is dropped: a scan since then may have forgotten it.
  credit_ = amount - bytes;
  return true;
}

std::uint64_t Quota::step() const { return std::clamp(limit_ / 256, kBlockSize, kMaxPayload); }

void Quota::settle(std::optional<std::uint64_t> limit) { charge(0, {}, limit); }

bool Quota::charge(std::uint64_t bytes, const std::string& entry, std::optional<std::uint64_t> new_limit) {
  const ControlUpdate update(directory_);
  if (update.busy()) retry_at_ = Clock::now() + std::chrono::seconds(10);
  if (!update) return false;
  const auto stored = update.read();
  Control control = stored.value_or(Control{.limit = limit_});
  if (control.version != kFormatVersion) return false;
  control.limit = new_limit.value_or(control.limit);
  limit_ = control.limit;

  const auto fits = [&] { return bytes <= control.limit && control.usage <= control.limit - bytes; };
  if (bytes > control.limit) return false;
  if (!stored || !fits()) {
    const std::uint64_t low_mark = control.limit - (control.limit / 10);
    control.usage = sweep(directory_, low_mark - std::min(low_mark, bytes), entry);
  }
  const bool granted = fits();
  if (granted) control.usage += bytes;
  return update.write(control) && granted;
}

}  // namespace hepdeck
