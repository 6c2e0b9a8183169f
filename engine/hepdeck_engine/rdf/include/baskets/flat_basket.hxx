// Decodes a TTree's baskets of plain numbers, and of arrays of them. Cling compiles this, in the runner parent.
#pragma once

#include <TBasket.h>
#include <TBranch.h>
#include <TLeaf.h>
#include <TLeafC.h>
#include <ROOT/RVec.hxx>
#include <ROOT/TIOFeatures.hxx>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <typeinfo>
#include <vector>

namespace hepdeck {

/// How many baskets this process has read whole.
inline std::size_t gFlatBaskets = 0;

inline const TLeaf& LeafOf(TBranch& branch) { return *static_cast<const TLeaf*>(branch.GetListOfLeaves()->At(0)); }

/// The type under which RDataFrame reads a branch, or null unless it is a plain number or an array of such.
inline const std::type_info* FlatType(TBranch* branch) {
  if (branch == nullptr || branch->IsA() != TBranch::Class() || branch->GetNleaves() != 1) return nullptr;
  const TLeaf* leaf = &LeafOf(*branch);
  if (leaf->IsA() == TLeafC::Class() || leaf->GetLenStatic() != 1) return nullptr;
  if (std::strcmp(leaf->GetName(), branch->GetName()) != 0) return nullptr;
  // Such baskets hold no offsets, and those that ROOT makes up depend on which entry it reads first.
  if (branch->GetIOFeatures().Test(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap)) return nullptr;
#define HEPDECK_TRY(Type)                                                                   \
  if (std::strcmp(leaf->GetTypeName(), #Type) == 0 && leaf->GetLenType() == sizeof(Type)) { \
    return leaf->GetLeafCount() != nullptr ? &typeid(ROOT::RVec<Type>) : &typeid(Type);     \
  }
  HEPDECK_TRY(Bool_t)
  HEPDECK_TRY(Char_t)
  HEPDECK_TRY(UChar_t)
  HEPDECK_TRY(Short_t)
  HEPDECK_TRY(UShort_t)
  HEPDECK_TRY(Int_t)
  HEPDECK_TRY(UInt_t)
  HEPDECK_TRY(Long64_t)
  HEPDECK_TRY(ULong64_t)
  HEPDECK_TRY(Float_t)
  HEPDECK_TRY(Double_t)
#undef HEPDECK_TRY
  return nullptr;
}

/// The layout of one basket of a branch that has a FlatType.
class R__CLING_PTRCHECK(off) FlatBasket {
 public:
  explicit FlatBasket(const TLeaf& leaf) : width(leaf.GetLenType()), is_array(leaf.GetLeafCount() != nullptr) {}

  /// Returns false unless the basket is laid out as expected.
  bool Take(TBranch& branch, Int_t index, TBasket* basket) {
    if (index < 0 || index >= branch.GetWriteBasket()) return false;  // the last may be stored within the tree
    if (basket == nullptr || basket->GetBufferRef() == nullptr) return false;
    first = branch.GetBasketEntry()[index];
    stop = branch.GetBasketEntry()[index + 1];
    const Int_t begin = basket->GetKeylen();
    const Int_t end = basket->GetLast();
    if (stop <= first || basket->GetNevBuf() != stop - first) return false;
    if (end < begin || end > basket->GetBufferRef()->BufferSize()) return false;
    stored_ = basket->GetBufferRef()->Buffer() + begin;
    return is_array ? TakeStarts(basket->GetEntryOffset(), begin, end) : end - begin == (stop - first) * width;
  }

  /// How many of the basket's numbers come before those of `entry`.
  std::size_t Start(Long64_t entry) const { return is_array ? starts_[entry - first] : entry - first; }

  std::size_t Bytes(Long64_t from, Long64_t to) const { return (Start(to) - Start(from)) * width; }

  /// Copies the numbers of some entries, for as long as ROOT holds the basket.
  void Decode(Long64_t from, Long64_t to, std::byte* into) const {
    const char* stored = stored_ + Start(from) * width;
    if (width == 1) std::memcpy(into, stored, Bytes(from, to));
    if (width == 2) FromBigEndian<UShort_t>(stored, Bytes(from, to), into);
    if (width == 4) FromBigEndian<UInt_t>(stored, Bytes(from, to), into);
    if (width == 8) FromBigEndian<ULong64_t>(stored, Bytes(from, to), into);
  }

  const Int_t width;
  const bool is_array;
  Long64_t first = 0;
  Long64_t stop = 0;

 private:
  bool TakeStarts(const Int_t* offsets, Int_t begin, Int_t end) {
    if (offsets == nullptr || offsets[0] != begin) return false;
    const std::size_t entries = stop - first;
    const int shift = __builtin_ctz(width);
    starts_.resize(entries + 1);
    std::uint32_t* starts = starts_.data();
    // The loop has no branch, so that the compiler can vectorize it.
    std::uint32_t bits = end - begin;
    std::uint32_t falls = offsets[entries - 1] > end;
    for (std::size_t index = 1; index < entries; ++index) {
      const std::uint32_t start = static_cast<std::uint32_t>(offsets[index]) - begin;
      falls |= offsets[index] < offsets[index - 1];
      bits |= start;
      starts[index] = start >> shift;
    }
    starts[0] = 0;
    starts[entries] = (end - begin) >> shift;
    return falls == 0 && bits % width == 0;
  }

  template <typename Word>
  static void FromBigEndian(const char* stored, std::size_t size, std::byte* into) {
    for (std::size_t at = 0; at < size; at += sizeof(Word)) {
      Word word;
      std::memcpy(&word, stored + at, sizeof word);
      word = __builtin_bswap64(word) >> (64 - 8 * sizeof word);
      std::memcpy(into + at, &word, sizeof word);
    }
  }

  const char* stored_ = nullptr;
  std::vector<std::uint32_t> starts_;
};

}  // namespace hepdeck
