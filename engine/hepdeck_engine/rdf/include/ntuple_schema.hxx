// An RDataFrame with an RNTuple's columns that does not keep its file open. Cling compiles it, in the kernel.
#pragma once

#include <ROOT/RDataFrame.hxx>
#include <ROOT/RDataSource.hxx>
#include <ROOT/RNTupleDS.hxx>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace hepdeck {

class SchemaSource final : public ROOT::RDF::RDataSource {
 public:
  explicit SchemaSource(const ROOT::RDF::RDataSource& original) : names_(original.GetColumnNames()) {
    for (const auto& name : names_) types_.emplace(name, original.GetTypeName(name));
  }

  const std::vector<std::string>& GetColumnNames() const final { return names_; }
  bool HasColumn(std::string_view name) const final { return types_.count(name) != 0; }
  std::string GetTypeName(std::string_view name) const final { return types_.at(std::string(name)); }
  std::vector<std::pair<ULong64_t, ULong64_t>> GetEntryRanges() final { return {}; }
  bool SetEntry(unsigned int /*slot*/, ULong64_t /*entry*/) final { return false; }

 private:
  Record_t GetColumnReadersImpl(std::string_view /*name*/, const std::type_info& /*type*/) final { return {}; }

  std::vector<std::string> names_;
  std::map<std::string, std::string, std::less<>> types_;
};

inline ROOT::RDataFrame SchemaOfNTuple(const std::string& name, const std::string& url) {
  return ROOT::RDataFrame(std::make_unique<SchemaSource>(ROOT::RDF::RNTupleDS(name, url)));
}

}  // namespace hepdeck
