#include "read/identity.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace hepdeck {

void wait_until_settled(const Identity& identity) {
  using namespace std::chrono_literals;
  // File times lag the clock by up to a tick of the kernel.
  constexpr auto kLongest = 1020ms;
  // A time that is further ahead was set by hand, and the next change will replace it.
  constexpr std::chrono::seconds kClockSkew = 5s;

  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto latest = std::chrono::floor<std::chrono::seconds>(now) + kClockSkew;
  if (identity.has_exact_time || std::cmp_greater(identity.modified, latest.count())) return;
  const std::chrono::seconds modified(static_cast<std::int64_t>(identity.modified));
  std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(modified + kLongest - now, kLongest));
}

}  // namespace hepdeck
