// Makes ROOT's cut-flow report from counts. ROOT 6.38 cannot merge two, and 6.40 gets a second merge wrong.
#pragma once

#include <ROOT/RDF/RCutFlowReport.hxx>

#include <string>
#include <vector>

namespace hepdeck {

using ROOT::RDF::RCutFlowReport;
using ROOT::RDF::TCutInfo;

void AddCut(RCutFlowReport& report, const std::string& name, ULong64_t passed, ULong64_t all);

// Only ROOT's filters may fill a report, but an explicit instantiation may name private members.
template <auto cuts, auto its_name, auto its_passed, auto its_all>
struct ReportAccess {
  friend void AddCut(RCutFlowReport& report, const std::string& name, ULong64_t passed, ULong64_t all) {
    TCutInfo& cut = (report.*cuts).emplace_back();
    cut.*its_name = name;
    cut.*its_passed = passed;
    cut.*its_all = all;
  }
};
template struct ReportAccess<&RCutFlowReport::fCutInfos, &TCutInfo::fName, &TCutInfo::fPass, &TCutInfo::fAll>;

inline RCutFlowReport ReportOf(const std::vector<std::string>& names, const std::vector<ULong64_t>& passed,
                               const std::vector<ULong64_t>& all) {
  RCutFlowReport report;
  for (std::size_t index = 0; index < names.size(); ++index) AddCut(report, names[index], passed[index], all[index]);
  return report;
}

}  // namespace hepdeck
