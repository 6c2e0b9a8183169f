// Gives an RDataFrame over an empty source columns that lie in flat arrays. Cling compiles this, in a runner.
#pragma once

#include <ROOT/RDataFrame.hxx>
#include <ROOT/RVec.hxx>

#include <cstdint>
#include <string>

namespace hepdeck {

/// `values` and `offsets` are addresses.
template <typename T>
struct FromArrays {
  static ROOT::RDF::RNode Numbers(ROOT::RDF::RNode node, const std::string& name, std::uintptr_t values) {
    return node.Define(name, [values](ULong64_t entry) { return reinterpret_cast<const T*>(values)[entry]; },
                       {"rdfentry_"});
  }

  /// Each list is a copy, since the user's code may change it.
  static ROOT::RDF::RNode Lists(ROOT::RDF::RNode node, const std::string& name, std::uintptr_t values,
                                std::uintptr_t offsets) {
    const auto list = [numbers = reinterpret_cast<const T*>(values),
                       ends = reinterpret_cast<const std::uint32_t*>(offsets)](ULong64_t entry) {
      return ROOT::RVec<T>(numbers + ends[entry], numbers + ends[entry + 1]);
    };
    return node.Define(name, list, {"rdfentry_"});
  }
};

}  // namespace hepdeck
