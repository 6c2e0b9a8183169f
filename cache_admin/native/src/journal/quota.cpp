#include "journal/quota.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "base/free_space.hpp"
#include "journal/eviction.hpp"

namespace hepdeck {
namespace {

constexpr std::uint64_t kUnmeasured = std::numeric_limits<std::uint64_t>::max();
// How long eviction pauses after it made no room. Unpinning ends the pause early, but removing a pin by hand does not.
constexpr std::uint64_t kPinnedFullSeconds = 60;
// Workers start, or meet a full quota, at about the same time. Only the first sets the ceiling.
constexpr std::uint64_t kSameCeilingSeconds = 60;

std::uint64_t saturating_sub(std::uint64_t from, std::uint64_t amount) { return from - std::min(from, amount); }

}  // namespace

Quota::Quota(std::string directory, std::uint64_t limit)
    : directory_(std::move(directory)),
      first_access_(Access::of(directory_).value_or(Access{})),
      limit_(limit),
      limit_in_force_(limit),
      disk_reserve_(free_space(directory_).for_user.reserve()) {
  if (const auto stored = read_control(directory_)) follow(*stored);
}

void Quota::follow(const Control& control) {
  // Credit that was reserved under another limit may be far more than a step of this one.
  const std::uint64_t in_force = control.under_ceiling().limit;
  if (limit_in_force_.exchange(in_force) != in_force) credit_ = 0;
  limit_ = control.limit;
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

std::uint64_t Quota::step() const {
  return std::clamp(std::min(limit_in_force_ / 256, disk_reserve_ / 64), kBlockSize, kMaxPayload);
}

bool Quota::allows_copy(std::uint64_t bytes) const {
  if (free_space(directory_).for_user.shortfall(bytes) > 0) return false;
  if (bytes <= limit_in_force_ / 10) return true;
  const auto control = read_control(directory_);
  return control && bytes <= saturating_sub(control->under_ceiling().limit, control->usage);
}

bool Quota::set_watermarks(const Watermarks& watermarks) {
  const ControlUpdate update(directory_, access());
  if (!update) return false;
  Control control = current(update);
  if (control.version != kFormatVersion) return false;
  if (watermarks.limit.value_or(control.limit) != control.limit) control.pinned_full_at = control.ceiling_at = 0;
  control.limit = watermarks.limit.value_or(control.limit);
  control.chosen_low_watermark = watermarks.low.value_or(control.chosen_low_watermark);
  admit(control, {});
  return update.write(control);
}

void Quota::shrink_after_refusal() {
  credit_ = 0;
  const ControlUpdate update(directory_, access());
  if (!update) return;
  Control control = current(update);
  if (control.version != kFormatVersion) return;
  // In a shared cache the quota may be one member's own, and that member must not empty the cache step by step.
  const std::uint64_t pause = access().group ? kCeilingSeconds : kSameCeilingSeconds;
  if (free_space(directory_).for_user.shortfall(0) == 0 && !is_within(pause, control.ceiling_at)) {
    control.ceiling = ceiling_after_refusal(measure_cache(directory_).bytes);
    control.ceiling_at = seconds_now();
    control.usage = evict_oldest(directory_, {.down_to = control.ceiling}).bytes;
  }
  admit(control, {});
  std::ignore = update.write(control);
}

void Quota::allow_growth(std::int64_t bytes) {
  if (access().group) return;
  const ControlUpdate update(directory_, access());
  if (!update) return;
  Control control = current(update);
  if (control.version != kFormatVersion || is_within(kSameCeilingSeconds, control.ceiling_at)) return;
  if (std::cmp_greater_equal(bytes, control.limit)) {
    control.ceiling_at = 0;
  } else {
    control.usage = measure_cache(directory_).bytes;
    control.ceiling =
        static_cast<std::uint64_t>(std::max<std::int64_t>(0, static_cast<std::int64_t>(control.usage) + bytes));
    control.ceiling_at = seconds_now();
  }
  admit(control, {});
  std::ignore = update.write(control);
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
  {
    const ControlUpdate update(directory_, access());
    if (update.busy()) retry_at_ = Clock::now() + std::chrono::seconds(10);
    if (!update) return false;
    Control control = current(update);
    if (control.version != kFormatVersion) return false;
    const bool granted = admit(control, request);
    if (update.write(control)) return granted;
    // A copy-on-write filesystem needs space even to overwrite the control file.
    if (!is_out_of_space(errno)) return false;
  }
  shrink_after_refusal();
  return false;
}

Control Quota::current(const ControlUpdate& update) const {
  return update.read().value_or(Control{.limit = limit_, .usage = kUnmeasured, .chosen_low_watermark = low_watermark_});
}

bool Quota::admit(Control& control, const Charge& request) {
  follow(control);
  if (!make_room_under_limit(control, request) || !make_room_on_disk(control, request)) return false;
  control.usage += request.bytes;
  return true;
}

bool Quota::make_room_under_limit(Control& control, const Charge& request) const {
  const std::uint64_t limit = control.under_ceiling().limit;
  const std::uint64_t low_watermark = control.under_ceiling().low_watermark();
  const auto fits = [&] { return request.bytes <= limit && control.usage <= limit - request.bytes; };
  const bool may_evict = request.bytes <= limit && !is_within(kPinnedFullSeconds, control.pinned_full_at);

  if (control.usage == kUnmeasured || (!fits() && may_evict)) {
    // The estimate may be far too high. Some way below the limit, correcting it is enough to put off the next scan.
    const std::uint64_t near_limit = limit - ((limit - low_watermark) / 4);
    const EvictionResult eviction =
        evict_oldest(directory_, {.above = may_evict ? saturating_sub(near_limit, request.bytes) : kUnmeasured,
                                  .down_to = saturating_sub(low_watermark, request.bytes),
                                  .exempt = request.entry});
    control.usage = eviction.bytes;
    control.pinned_full_at = !fits() && eviction.pinned > saturating_sub(limit, request.bytes) ? seconds_now() : 0;
  }
  return fits();
}

bool Quota::make_room_on_disk(Control& control, const Charge& request) {
  FreeSpace space = free_space(directory_);
  disk_reserve_ = space.for_user.reserve();
  // Evicting other members' files would not help a member who is near their own quota.
  const std::uint64_t shortfall = (access().group ? space.for_group : space.for_user).shortfall(request.bytes);
  if (shortfall > 0 && !is_within(kPinnedFullSeconds, control.pinned_full_at)) {
    const EvictionResult eviction = evict_oldest(directory_, {.shortfall = shortfall, .exempt = request.entry});
    control.usage = eviction.bytes;
    space = free_space(directory_);
    // Snapshots and open files keep evicted bytes, and some filesystems free them late. More eviction would not help.
    const bool ineffective = eviction.freed >= shortfall && space.for_user.shortfall(request.bytes) > 0;
    const bool only_pins = eviction.bytes == eviction.pinned && eviction.freed == 0;
    if (ineffective || only_pins) control.pinned_full_at = seconds_now();
  }
  return space.for_user.shortfall(request.bytes) == 0;
}

}  // namespace hepdeck
