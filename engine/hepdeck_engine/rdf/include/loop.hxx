// What a runner does as RDataFrame's event loop starts. Cling compiles this, in a runner.
#pragma once

#include <TTree.h>
#include <ROOT/RDataFrame.hxx>
#include <ROOT/RTTreeDS.hxx>

#include <ctime>
#include <string>
#include <vector>

#include "baskets/announce.hxx"
#include "baskets/flat_columns.hxx"

namespace hepdeck {

/// The process's CPU time when the latest loop reached its first entry, and so had compiled all that it needs.
inline double gFirstEntryCpu = 0;

/// How many entries the latest loop has begun.
inline ULong64_t gEntriesBegun = 0;

inline ROOT::Detail::RDF::RLoopManager& LoopOf(ROOT::RDF::RNode head) {
  struct Access : ROOT::RDF::RNode {
    using ROOT::RDF::RInterfaceBase::GetLoopManager;
  };
  return *(head.*(&Access::GetLoopManager))();
}

/// The tree or chain that `head` reads, if any.
inline TTree* TreeOf(ROOT::RDF::RNode head) {
  auto* source = dynamic_cast<ROOT::Internal::RDF::RTTreeDS*>(LoopOf(head).GetDataSource());
  return source != nullptr ? source->GetTree() : nullptr;
}

/// Counts entries, and installs the flat readers: the first action is the first node to learn that a loop starts.
class R__CLING_PTRCHECK(off) FirstAction : public ROOT::Detail::RDF::RActionImpl<FirstAction> {
 public:
  using Result_t = ULong64_t;

  FirstAction(ROOT::Detail::RDF::RLoopManager& loop, const std::vector<std::string>& names)
      : loop_(&loop), names_(names) {}

  std::shared_ptr<ULong64_t> GetResultPtr() const { return count_; }
  std::string GetActionName() const { return "Count"; }
  ULong64_t& PartialUpdate(unsigned int) { return *count_; }
  void Initialize() {}
  void InitTask(TTreeReader*, unsigned int) { ReadFlatColumns(*loop_, names_); }
  void Exec(unsigned int) { ++gEntriesBegun; }
  void Finalize() { *count_ = gEntriesBegun; }

 private:
  ROOT::Detail::RDF::RLoopManager* loop_;
  std::vector<std::string> names_;
  std::shared_ptr<ULong64_t> count_ = std::make_shared<ULong64_t>(0);
};

/// Books the FirstAction. `start` and `stop` are the chunk's entries in its file. `names` are columns that the graph
/// reads.
inline ROOT::RDF::RResultPtr<ULong64_t> CountAndNoteStart(ROOT::RDF::RNode head, Long64_t start, Long64_t stop,
                                                          const std::vector<std::string>& names) {
  gFirstEntryCpu = 0;
  gEntriesBegun = 0;
  auto count = head.Book<>(FirstAction(LoopOf(head), names));
  count.OnPartialResult(decltype(count)::kOnce, [tree = TreeOf(head), start, stop](ULong64_t&) {
    gFirstEntryCpu = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    // With an entry list, ROOT skips baskets.
    if (tree != nullptr && tree->GetTree() != nullptr && tree->GetEntryList() == nullptr) {
      AnnounceBaskets(*tree->GetTree(), start, stop);
    }
  });
  return count;
}

}  // namespace hepdeck
