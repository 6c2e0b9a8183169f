// Closes the files of a local dataframe that is given up. Cling compiles this in the kernel.
#pragma once

#include <ROOT/RDataFrame.hxx>
#include <ROOT/RTrivialDS.hxx>
#include <memory>
#include <utility>

namespace hepdeck {

/// ROOT never frees a graph with a filter or an action that has not run, so its first file would stay open.
inline void CloseUnlessRun(ROOT::RDF::RNode head) {
  struct Access : ROOT::RDF::RNode {
    explicit Access(ROOT::RDF::RNode node) : ROOT::RDF::RNode(std::move(node)) {}
    using ROOT::RDF::RNode::GetLoopManager;
  };
  if (head.GetNRuns() == 0) {
    Access(std::move(head)).GetLoopManager()->SetDataSource(std::make_unique<ROOT::RDF::RTrivialDS>(0));
  }
}

}  // namespace hepdeck
