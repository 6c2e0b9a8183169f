// Reads a chunk's columns into flat arrays, a basket at a time. Cling compiles this, in the runner parent.
#pragma once

#include <TMath.h>
#include <TTree.h>
#include <ROOT/RDataFrame.hxx>
#include <ROOT/StringUtils.hxx>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "../baskets/announce.hxx"
#include "../baskets/flat_basket.hxx"
#include "block.hxx"

namespace hepdeck {

/// How many more bytes of columns the chunk may hold in memory.
inline Long64_t gRoomForColumns = 0;

[[noreturn]] inline void ThrowTooLarge() { throw std::length_error("they are too large"); }

inline std::byte* ExtendWithinRoom(Buffer& buffer, std::size_t bytes) {
  if ((gRoomForColumns -= bytes) < 0) ThrowTooLarge();
  return buffer.Extend(bytes);
}

/// Decodes one branch, a cluster at a time.
class R__CLING_PTRCHECK(off) BranchDecoder {
 public:
  BranchDecoder(TBranch& branch, ColumnBuffers& into, Long64_t start)
      : branch(&branch), into(&into), basket_(LeafOf(branch)), next_(start) {
    if (basket_.is_array) *reinterpret_cast<std::uint32_t*>(into.offsets.Extend(4)) = 0;
  }

  /// Decodes at least the entries before `until`, and none from `stop` on.
  bool Advance(Long64_t until, Long64_t stop) {
    while (next_ < until) {
      const auto index = TMath::BinarySearch(branch->GetWriteBasket() + 1, branch->GetBasketEntry(), next_);
      if (index < 0 || !basket_.Take(*branch, index, branch->GetBasket(index)) || next_ >= basket_.stop) return false;
      const Long64_t end = std::min(basket_.stop, stop);
      if (basket_.is_array) {
        const std::uint32_t shift = into->values.size / basket_.width - basket_.Start(next_);
        auto* ends = reinterpret_cast<std::uint32_t*>(ExtendWithinRoom(into->offsets, 4 * (end - next_)));
        for (Long64_t entry = next_; entry < end; ++entry) *ends++ = basket_.Start(entry + 1) + shift;
      }
      basket_.Decode(next_, end, ExtendWithinRoom(into->values, basket_.Bytes(next_, end)));
      next_ = end;
      ++gFlatBaskets;
    }
    return true;
  }

  /// Whether each list has the size that ROOT would take from the branch of counts.
  bool HasSizes(const BranchDecoder& counts) const {
    const std::uint32_t most = LeafOf(*counts.branch).GetMaximum();
    const Buffer& values = counts.into->values;
    return counts.basket_.width == 4   ? HasSizes<std::uint32_t>(values, most)
           : counts.basket_.width == 2 ? HasSizes<std::uint16_t>(values, most)
           : counts.basket_.width == 1 ? HasSizes<std::uint8_t>(values, most)
                                       : false;
  }

  TBranch* branch;
  ColumnBuffers* into;
  int counts = -1;

 private:
  template <typename Count>
  bool HasSizes(const Buffer& values, std::uint32_t most) const {
    const auto* sizes = reinterpret_cast<const Count*>(values.data);
    const auto* offsets = reinterpret_cast<const std::uint32_t*>(into->offsets.data);
    std::uint32_t differs = 0;
    for (std::size_t entry = 0; entry < values.size / sizeof(Count); ++entry) {
      differs |= (offsets[entry + 1] - offsets[entry] != sizes[entry]) | (sizes[entry] > most);
    }
    return differs == 0;
  }

  FlatBasket basket_;
  Long64_t next_;
};

/// Returns a line with RDataFrame's type for each line of `names`, or nothing unless ReadBaskets may read them all.
inline std::string FlatTypesOf(TTree& tree, const std::string& names) {
  std::string types;
  for (const std::string& name : ROOT::Split(names, "\n")) {
    TBranch* branch = tree.GetBranch(name.c_str());
    if (FlatType(branch) == nullptr || branch->GetTree() != &tree || branch->GetMother() != branch) return "";
    const TLeaf* count = LeafOf(*branch).GetLeafCount();
    if (count != nullptr && (FlatType(count->GetBranch()) == nullptr || count->GetLeafCount() != nullptr)) return "";
    const std::string type = LeafOf(*branch).GetTypeName();
    types += (count != nullptr ? "ROOT::VecOps::RVec<" + type + ">" : type) + '\n';
  }
  return types;
}

/// Reads whole baskets. `buffers` is the address of two ColumnBuffers for each name: the second half is for the
/// branches that count the lists. Returns false if a basket cannot be read, or is not laid out as expected.
inline bool ReadBaskets(TTree& tree, const std::string& names, Long64_t start, Long64_t stop, std::uintptr_t buffers) {
  auto* into = reinterpret_cast<ColumnBuffers*>(buffers);
  std::vector<BranchDecoder> decoders;
  for (const std::string& name : ROOT::Split(names, "\n")) {
    decoders.emplace_back(*tree.GetBranch(name.c_str()), *into++, start);
  }
  for (std::size_t named = decoders.size(), index = 0; index < named; ++index) {
    if (const TLeaf* count = LeafOf(*decoders[index].branch).GetLeafCount()) {
      std::size_t found = 0;
      while (found < decoders.size() && decoders[found].branch != count->GetBranch()) ++found;
      if (found == decoders.size()) decoders.emplace_back(*count->GetBranch(), *into++, start);
      decoders[index].counts = found;
    }
  }
  double bytes = 0;
  for (const BranchDecoder& each : decoders) bytes += each.branch->GetTotBytes();
  if (bytes * (stop - start) / tree.GetEntries() > gRoomForColumns) ThrowTooLarge();
  tree.SetCacheSize(0);  // which forgets the branches of an earlier read
  tree.SetCacheSize(-1);
  tree.LoadTree(start);
  if (tree.GetCacheSize() > 0) {
    tree.SetCacheEntryRange(start, stop);
    for (const BranchDecoder& each : decoders) tree.AddBranchToCache(each.branch, false);
    tree.StopCacheLearningPhase();
    AnnounceBaskets(tree, start, stop);
  }
  auto clusters = tree.GetClusterIterator(start);
  for (Long64_t first = clusters.Next(); first < stop; first = clusters.Next()) {
    tree.LoadTree(std::max(first, start));
    for (BranchDecoder& each : decoders) {
      if (!each.Advance(std::min(clusters.GetNextEntry(), stop), stop)) return false;
    }
  }
  for (const BranchDecoder& each : decoders) {
    if (each.counts >= 0 && !each.HasSizes(decoders[each.counts])) return false;
  }
  return true;
}

/// Returns the column names as the lines of one string, which Python converts far sooner than a thousand strings.
inline std::string ColumnsOf(ROOT::RDF::RInterfaceBase& head) {
  std::string lines;
  for (const auto& name : head.GetColumnNames()) lines += name + '\n';
  return lines;
}

/// The same for a tree, without the time that Python takes over its first RDataFrame.
inline std::string ColumnsOfTree(TTree& tree) {
  ROOT::RDataFrame head(tree);
  return ColumnsOf(head);
}

}  // namespace hepdeck
