// A cache is never a cause of failure: whatever a store throws is a fault, and the origin stands in.
#pragma once

#include "read/counters.hpp"

namespace hepdeck {

template <typename Action>
void shielded(Counters& counters, const Action& action) noexcept {
  try {
    action();
  } catch (...) {
    counters.add(Count::kFaults);
  }
}

}  // namespace hepdeck
