// What the loop that is generated for an expression calls. Cling compiles it, in a runner.
#pragma once

#include <TAxis.h>
#include <ROOT/RVec.hxx>

#include <type_traits>

#include "../bounds.hxx"
#include "block.hxx"

#define HEPDECK_INLINE __attribute__((always_inline)) inline

namespace hepdeck {

/// Thrown where an expression has another type or shape than was planned. RDataFrame's loop then takes the chunk.
struct NotAsPlanned {};

/// The numbers in the text of the expression that is running. A global, since the text may hold lambdas.
inline const std::byte* gLiterals = nullptr;

template <typename T>
HEPDECK_INLINE T Literal(int index) {
  return *reinterpret_cast<const T*>(gLiterals + 8 * index);
}

template <typename T>
HEPDECK_INLINE T NumberAt(BlockColumn* column, Entry entry) {
  return reinterpret_cast<const T*>(column->values.data)[entry];
}

template <typename T>
HEPDECK_INLINE ROOT::RVec<T> ListAt(BlockColumn* column, Entry entry) {
  const auto start = column->starts[entry];
  return ROOT::RVec<T>(reinterpret_cast<T*>(column->values.data) + start, column->stops[entry] - start);
}

template <typename T>
HEPDECK_INLINE T& ObjectAt(BlockColumn* column, Entry entry) {
  return static_cast<T*>(column->objects)[entry];
}

template <typename T, typename Value>
HEPDECK_INLINE void PutNumber(BlockColumn* column, Entry entry, const Value& value) {
  if constexpr (std::is_same_v<Value, T>) {
    reinterpret_cast<T*>(column->values.data)[entry] = value;
  } else {
    throw NotAsPlanned();
  }
}

template <typename T, typename Value>
HEPDECK_INLINE void PutList(BlockColumn* column, Entry entry, const Value& list) {
  if constexpr (std::is_same_v<Value, ROOT::RVec<T>>) {
    const std::size_t size = list.size();
    column->starts[entry] = column->values.size / sizeof(T);
    column->stops[entry] = column->starts[entry] + size;
    __builtin_memcpy(column->values.Extend(size * sizeof(T)), list.data(), size * sizeof(T));
  } else {
    throw NotAsPlanned();
  }
}

/// Copies the object, since a moved RVec could go on viewing a column's memory.
template <typename T, typename Value>
void PutObject(BlockColumn* column, Entry entry, const Value& value) {
  if constexpr (std::is_same_v<Value, T>) {
    if (column->objects == nullptr) {
      column->objects = new T[kBlockEntries];
      column->destroy = [](void* objects) { delete[] static_cast<T*>(objects); };
    }
    ObjectAt<T>(column, entry) = value;
  } else {
    throw NotAsPlanned();
  }
}

template <typename Values>
HEPDECK_INLINE const Values& OfSize(const Values& values, std::size_t size) {
  if (values.size() != size) throw NotAsPlanned();
  return values;
}

inline int FindBinOf(const void* axis, double value) { return static_cast<const TAxis*>(axis)->FindFixBin(value); }

}  // namespace hepdeck
