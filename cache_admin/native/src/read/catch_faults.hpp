// A cache never makes a read fail: an exception from a store is counted as a fault, and the origin serves the read.
#pragma once

#include "read/counters.hpp"

namespace hepdeck {

template <typename Action>
void catch_faults(Counters& counters, const Action& action) noexcept {
  try {
    action();
  } catch (...) {
    counters.add(Count::kFaults);
  }
}

}  // namespace hepdeck
