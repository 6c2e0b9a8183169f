// Calls a model that Python evaluates. Cling compiles this, in the kernel and in runners.
#pragma once

#include <ROOT/RVec.hxx>

#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace hepdeck {

/// Takes the features, and points to the result. Returns an error's text, or null.
using ModelCallback = const char*(const float*, std::size_t, const float**, std::size_t*);

inline std::mutex gModelMutex;

template <typename T>
void AppendFeature(std::vector<float>& all, const T& feature) {
  if constexpr (std::is_arithmetic_v<T>) {
    all.push_back(static_cast<float>(feature));
  } else {
    for (const auto& element : feature) AppendFeature(all, element);
  }
}

template <typename... Features>
ROOT::RVecF Evaluate(std::uintptr_t callback, const Features&... features) {
  std::vector<float> all;
  (AppendFeature(all, features), ...);
  const float* result = nullptr;
  std::size_t size = 0;
  const std::scoped_lock lock(gModelMutex);
  if (const char* error = reinterpret_cast<ModelCallback*>(callback)(all.data(), all.size(), &result, &size)) {
    throw std::runtime_error(error);
  }
  return ROOT::RVecF(result, result + size);
}

}  // namespace hepdeck
