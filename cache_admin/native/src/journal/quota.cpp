#include "journal/quota.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <limits>
#include <tuple>

#include "journal/eviction.hpp"

namespace hepdeck {
namespace {

constexpr std::uint64_t kUnmeasured = std::numeric_limits<std::uint64_t>::max();
// Unpinning ends this wait early. Removing a pin by hand does not.
constexpr std::uint64_t kPinnedFullSeconds = 60;

std::uint64_t less(std::uint64_t from, std::uint64_t amount) { return from - std::min(from, amount); }

}  // namespace

Quota::Quota(std::string directory, std::uint64_t limit)
    : directory_(std::move(directory)), first_access_(Access::of(directory_).value_or(Access{})), limit_(limit) {
  if (const auto stored = read_control(directory_)) follow(*stored);
}

void Quota::follow(const Control& control) {
  // Room in hand under another limit may be far more than a step of this one.
  if (limit_.exchange(control.limit) != control.limit) credit_ = 0;
  low_watermark_ = control.chosen_low_watermark;
}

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

bool Quota::allows_copy(std::uint64_t bytes) const {
  if (bytes <= limit_ / 10) return true;
  const auto control = read_control(directory_);
  return control && bytes <= less(control->limit, control->usage);
}

bool Quota::settle(const Watermarks& watermarks) {
  const ControlUpdate update(directory_, access());
  if (!update) return false;
  Control control = current(update);
  if (control.version != kFormatVersion) return false;
  if (watermarks.limit.value_or(control.limit) != control.limit) control.pinned_full_at = 0;
  control.limit = watermarks.limit.value_or(control.limit);
  control.chosen_low_watermark = watermarks.low.value_or(control.chosen_low_watermark);
  admit(control, {});
  return update.write(control);
}

void Quota::record(const Traffic& traffic) {
  unrecorded_hit_ += traffic.hit;
  unrecorded_missed_ += traffic.missed;
  if (unrecorded_hit_ == 0 && unrecorded_missed_ == 0) return;
  const ControlUpdate update(directory_, std::nullopt, std::chrono::milliseconds(20));
  auto control = update ? update.read() : std::nullopt;
  if (!control || control->version != kFormatVersion) return;
  control->traffic += {.hit = unrecorded_hit_.exchange(0), .missed = unrecorded_missed_.exchange(0)};
  std::ignore = update.write(*control);
}

bool Quota::charge(const Charge& request) {
  if (Clock::now() < retry_at_.load()) return false;
  const ControlUpdate update(directory_, access());
  if (update.busy()) retry_at_ = Clock::now() + std::chrono::seconds(10);
  if (!update) return false;
  Control control = current(update);
  if (control.version != kFormatVersion) return false;
  const bool granted = admit(control, request);
  return update.write(control) && granted;
}

Control Quota::current(const ControlUpdate& update) const {
  return update.read().value_or(Control{.limit = limit_, .usage = kUnmeasured, .chosen_low_watermark = low_watermark_});
}

bool Quota::admit(Control& control, const Charge& request) {
  follow(control);
  const auto fits = [&] { return request.bytes <= control.limit && control.usage <= control.limit - request.bytes; };
  const auto now = static_cast<std::uint64_t>(std::time(nullptr));
  // The clock of the host that wrote it may be ahead.
  const bool pinned_full =
      std::max(now, control.pinned_full_at) - std::min(now, control.pinned_full_at) < kPinnedFullSeconds;
  const bool may_evict = request.bytes <= control.limit && !pinned_full;

  if (control.usage == kUnmeasured || (!fits() && may_evict)) {
    // The estimate may be far too high. Some way below the limit, correcting it is enough to put off the next scan.
    const std::uint64_t near_limit = control.limit - ((control.limit - control.low_watermark()) / 4);
    const Swept swept = sweep(directory_, {.above = may_evict ? less(near_limit, request.bytes) : kUnmeasured,
                                           .down_to = less(control.low_watermark(), request.bytes),
                                           .spared = request.entry});
    control.usage = swept.bytes;
    control.pinned_full_at = !fits() && swept.pinned > less(control.limit, request.bytes) ? now : 0;
  }
  if (!fits()) return false;
  control.usage += request.bytes;
  return true;
}

}  // namespace hepdeck
