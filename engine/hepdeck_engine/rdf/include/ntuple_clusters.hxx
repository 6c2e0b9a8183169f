// Where an RNTuple's clusters end. ROOT's own GetClustersAndEntries aborts on the output of a Snapshot without entries.
#pragma once

#include <ROOT/RPageStorage.hxx>
#include <string>
#include <vector>

namespace hepdeck {

/// Returns the end of each cluster, in no particular order.
inline std::vector<ULong64_t> ClusterEndsOf(const std::string& name, const std::string& url) {
  const auto source = ROOT::Internal::RPageSource::Create(name, url);
  source->Attach();
  const auto descriptor = source->GetSharedDescriptorGuard();
  std::vector<ULong64_t> ends;
  for (const auto& cluster : descriptor->GetClusterIterable()) {
    ends.push_back(cluster.GetFirstEntryIndex() + cluster.GetNEntries());
  }
  return ends;
}

}  // namespace hepdeck
