// Lets the cache's plug-in read a tree's baskets ahead. Cling compiles this, in the runner parent.
#pragma once

#include <TFile.h>
#include <TTree.h>
#include <TTreeCache.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace hepdeck {

constexpr Long64_t kLeastRead = 1000000;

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

}  // namespace hepdeck
