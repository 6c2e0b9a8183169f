// Reads a chunk's columns into flat arrays, an entry at a time. Cling compiles this, in a runner.
#pragma once

#include <ROOT/RDataFrame.hxx>

#include <cstring>
#include <string>

#include "../loop.hxx"
#include "read_baskets.hxx"

namespace hepdeck {

/// Reads columns through RDataFrame, which knows every layout, RNTuple and friends. Each call adds a filter that
/// copies one column into the ColumnBuffers at the address `buffers`.
template <typename T>
struct Copying {
  static ROOT::RDF::RNode Numbers(ROOT::RDF::RNode node, const std::string& name, std::uintptr_t buffers) {
    const auto copy = [into = reinterpret_cast<ColumnBuffers*>(buffers)](const T& value) {
      *reinterpret_cast<T*>(ExtendWithinRoom(into->values, sizeof(T))) = value;
      return true;
    };
    return node.Filter(copy, {name});
  }

  static ROOT::RDF::RNode Lists(ROOT::RDF::RNode node, const std::string& name, std::uintptr_t buffers) {
    auto* into = reinterpret_cast<ColumnBuffers*>(buffers);
    *reinterpret_cast<std::uint32_t*>(into->offsets.Extend(4)) = 0;
    const auto copy = [into](const ROOT::RVec<T>& list) {
      std::memcpy(ExtendWithinRoom(into->values, list.size() * sizeof(T)), list.data(), list.size() * sizeof(T));
      *reinterpret_cast<std::uint32_t*>(ExtendWithinRoom(into->offsets, 4)) = into->values.size / sizeof(T);
      return true;
    };
    return node.Filter(copy, {name});
  }
};

}  // namespace hepdeck
