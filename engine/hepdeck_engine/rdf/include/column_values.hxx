// Brings all values of a column from runners to the kernel. Cling compiles this in both.
#pragma once

#include <ROOT/RDataFrame.hxx>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "globals.hxx"

namespace hepdeck {

/// A column's values in one chunk.
template <typename T>
class TakenColumn {
 public:
  TakenColumn(ROOT::RDF::RNode node, const std::string& column) : values_(node.Take<T>(column)) {}

  std::vector<unsigned char> Save() {
    TBufferFile buffer(TBuffer::kWrite);
    Stream(buffer, *values_);
    return {buffer.Buffer(), buffer.Buffer() + buffer.Length()};
  }

 private:
  ROOT::RDF::RResultPtr<std::vector<T>> values_;
};

/// A column's values in all chunks.
template <typename T>
class GatheredColumn {
 public:
  /// Gives a dataframe without a source the values as a column, also those that are appended later.
  ROOT::RDF::RNode DefineOn(ROOT::RDF::RNode node, const std::string& name) const {
    return node.Define(name, [values = values_](ULong64_t entry) -> T { return (*values)[entry]; }, {"rdfentry_"});
  }

  void Append(const unsigned char* bytes, std::size_t size) {
    TBufferFile buffer(TBuffer::kRead, static_cast<Int_t>(size), const_cast<unsigned char*>(bytes), false);
    std::vector<T> more;
    Stream(buffer, more);
    values_->insert(values_->end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
  }

  void Swap(std::vector<T>& values) { values_->swap(values); }
  std::size_t Size() const { return values_->size(); }
  void Clear() { std::vector<T>().swap(*values_); }

 private:
  std::shared_ptr<std::vector<T>> values_ = std::make_shared<std::vector<T>>();
};

/// Moves the values of a Take into a result that has no file behind it.
template <typename Values>
ROOT::RDF::RResultPtr<Values> Detached(Values& values) {
  using T = typename Values::value_type;
  auto result = ROOT::RDataFrame(0).Define("value", [] { return T{}; }).template Take<T, Values>("value");
  std::swap(*result, values);
  return result;
}

}  // namespace hepdeck
