// What a runner does as its event loop starts. Cling compiles this, in the runner parent.
#pragma once

#include <TFile.h>
#include <TTree.h>
#include <TTreeCache.h>
#include <dlfcn.h>
#include <ROOT/RDataFrame.hxx>
#include <ROOT/RTTreeDS.hxx>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "flat_columns.hxx"

namespace hepdeck {

/// The process's CPU time when the latest loop reached its first entry, and so had compiled all that it needs.
inline double gFirstEntryCpu = 0;

/// How many entries the latest loop has begun.
inline ULong64_t gEntriesBegun = 0;

constexpr Long64_t kLeastRead = 1000000;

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

/// Tells the cache's plug-in which baskets the tree's own cache will ask for, so that it can fetch them ahead.
inline void AnnounceBaskets(TTree& tree, Long64_t start, Long64_t stop) {
  TFile* file = tree.GetCurrentFile();
  TTreeCache* cache = file != nullptr ? tree.GetReadCache(file) : nullptr;
  if (cache == nullptr) return;
  void* plugin = dlopen("libhepdeck_xrdcl-5.so", RTLD_LAZY | RTLD_NOLOAD);
  if (plugin == nullptr) plugin = dlopen("libhepdeck_xrdcl-6.so", RTLD_LAZY | RTLD_NOLOAD);
  if (plugin == nullptr) return;
  std::map<Long64_t, std::uint64_t> steps;
  auto clusters = tree.GetClusterIterator(start);
  while (clusters.Next() < stop) steps.emplace(clusters.GetNextEntry(), steps.size());

  std::vector<std::uint64_t> words;  // four for each of the plug-in's baskets
  std::vector<Long64_t> step_bytes(steps.size() + 1);
  std::uint64_t column = 0;
  for (TObject* cached : *cache->GetCachedBranches()) {
    auto* branch = static_cast<TBranch*>(cached);
    for (Int_t index = 0; index < branch->GetWriteBasket(); ++index) {
      const Long64_t first = branch->GetBasketEntry()[index];
      const auto step = steps.upper_bound(first);
      if (first < start || first >= stop || step == steps.end()) continue;
      words.push_back(branch->GetBasketSeek(index));
      words.push_back(branch->GetBasketBytes()[index]);
      words.push_back(column);
      words.push_back(step->second);
      step_bytes[step->second] += branch->GetBasketBytes()[index];
    }
    ++column;
  }
  const auto announce =
      reinterpret_cast<bool (*)(std::uint64_t, const void*, std::size_t)>(dlsym(plugin, "hepdeck_announce"));
  if (announce != nullptr && announce(file->GetSize(), words.data(), words.size() / 4)) {
    // ROOT sizes its cache for a cluster of all branches. With few branches a whole chunk fits, and ROOT would wait for
    // all of it.
    const Long64_t enough = std::max(kLeastRead, *std::max_element(step_bytes.begin(), step_bytes.end()) * 5 / 4);
    if (enough < cache->GetBufferSize()) cache->SetBufferSize(enough);
  }
  dlclose(plugin);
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
