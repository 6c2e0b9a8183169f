// Checked subscripts, which the kernel puts into the user's C++. A copy travels with the user's headers.
#ifndef HEPDECK_BOUNDS_HXX
#define HEPDECK_BOUNDS_HXX

#include <ROOT/RVec.hxx>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hepdeck {

/// The checksum of the text of the expression that has thrown. 0 if none has.
inline unsigned gFailedExpression = 0;

[[noreturn]] __attribute__((noinline, cold)) inline void ThrowPastEnd(long long index, std::size_t size) {
  throw std::out_of_range("reads element " + std::to_string(index) + " of a collection of " + std::to_string(size));
}

template <typename T>
inline constexpr bool kIsCollection = false;
template <typename T>
inline constexpr bool kIsCollection<ROOT::VecOps::RVec<T>> = true;
template <typename T, typename Allocator>
inline constexpr bool kIsCollection<std::vector<T, Allocator>> = true;

template <typename Collection>
struct R__CLING_PTRCHECK(off) CheckedCollection {
  Collection& values;

  __attribute__((always_inline)) decltype(auto) operator[](std::size_t index) const {
    if (index >= values.size()) ThrowPastEnd(static_cast<long long>(index), values.size());
    return values[index];
  }

  template <typename Mask, typename = std::enable_if_t<!std::is_convertible_v<Mask, std::size_t>>>
  auto operator[](const Mask& mask) const {
    return values[mask];
  }
};

/// `Checked(v)[i]` is `v[i]`, but throws where that is past the end of an RVec or a vector.
template <typename T>
__attribute__((always_inline)) constexpr decltype(auto) Checked(T&& values) {
  if constexpr (kIsCollection<std::decay_t<T>>) {
    return CheckedCollection<std::remove_reference_t<T>>{values};
  } else {
    return std::forward<T>(values);
  }
}

/// Take with checked indices. ROOT's own Take reads whatever lies at an index past the end.
template <typename T>
ROOT::VecOps::RVec<T> CheckedTake(const ROOT::VecOps::RVec<T>& values, const ROOT::VecOps::RVec<std::size_t>& indices) {
  for (const std::size_t index : indices) {
    if (index >= values.size()) ThrowPastEnd(static_cast<long long>(index), values.size());
  }
  return ROOT::VecOps::Take(values, indices);
}

/// Checks the argument of Max and Min, which would read the first element of an empty collection.
template <typename T>
const ROOT::VecOps::RVec<T>& CheckedNotEmpty(const ROOT::VecOps::RVec<T>& values) {
  if (values.empty()) ThrowPastEnd(0, 0);
  return values;
}

}  // namespace hepdeck

// A macro, since RDataFrame would take a word in an expression for a column of that name.
#define HEPDECK_NOTE_FAILURE(checksum)       \
  catch (...) {                              \
    ::hepdeck::gFailedExpression = checksum; \
    throw;                                   \
  }

#endif
