// Reads a TTree's plain numbers and arrays of them a basket at a time. ROOT goes through several layers for each entry
// of each column, which takes a third of a NanoAOD event loop. Cling compiles this, in the runner parent.
#pragma once

#include <TBasket.h>
#include <TBranch.h>
#include <TChain.h>
#include <TLeaf.h>
#include <TLeafC.h>
#include <ROOT/RDF/RLoopManager.hxx>
#include <ROOT/RTTreeDS.hxx>
#include <ROOT/RVec.hxx>
#include <ROOT/TIOFeatures.hxx>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

namespace hepdeck {

/// How many baskets this process has read whole.
inline std::size_t gFlatBaskets = 0;

/// Wraps ROOT's own reader, which still fetches each basket, reports its faults, and reads the first wanted entry in
/// it. This class reads the other entries only if the basket is laid out as expected, and that first entry agrees.
class R__CLING_PTRCHECK(off) FlatReader final : public ROOT::Detail::RDF::RColumnReaderBase {
 public:
  FlatReader(std::unique_ptr<RColumnReaderBase> root_reader, TTree& tree, const TLeaf& leaf)
      : root_reader_(std::move(root_reader)),
        tree_(tree),
        entry_(tree.*(&Access::fReadEntry)),
        name_(leaf.GetName()),
        width_(leaf.GetLenType()),
        is_array_(leaf.GetLeafCount() != nullptr) {}

 private:
  struct Access : TTree {
    using TTree::fReadEntry;
  };

  // As in ROOT's reader, the RVec of every type is one of bytes that views others' memory, with its size in elements.
  using View = ROOT::RVec<std::byte>;

  // The value is set once for each entry, since the user's code may change it. Its address never changes.
  void* GetImpl(Long64_t loop_entry) override {
    const Long64_t entry = entry_;
    if (entry != shown_) {
      if (entry >= first_ && entry < stop_) {
        // The basket has room for a whole word at its end. A narrower number is in the word's first bytes.
        is_array_ ? ShowArray(Values(entry), Size(entry)) : ShowNumber(Values(entry), sizeof number_);
      } else if (!ReadThroughRoot(loop_entry, entry)) {
        return nullptr;
      }
      shown_ = entry;
    }
    return is_array_ ? static_cast<void*>(&view_) : &number_;
  }

  void ShowArray(std::byte* values, std::size_t size) {
    view_.~View();
    new (&view_) View(size != 0 ? values : nothing_, size);
  }

  void ShowNumber(const std::byte* value, std::size_t width) { std::memcpy(&number_, value, width); }

  std::byte* Values(Long64_t entry) { return bytes_.data() + Start(entry - first_) * width_; }
  std::size_t Size(Long64_t entry) const { return Start(entry - first_ + 1) - Start(entry - first_); }
  std::size_t Start(std::size_t index) const { return is_array_ ? starts_[index] : index; }

  bool ReadThroughRoot(Long64_t loop_entry, Long64_t entry) {
    void* theirs = root_reader_->TryGet<void>(loop_entry);
    if (theirs == nullptr) return false;
    auto* values = is_array_ ? static_cast<View*>(theirs)->data() : static_cast<std::byte*>(theirs);
    const std::size_t size = is_array_ ? static_cast<View*>(theirs)->size() : 1;
    // For an empty array, ROOT reads no basket.
    if (size != 0 && is_trusted_) {
      is_trusted_ = TakeBasket(entry) && Size(entry) == size && std::memcmp(Values(entry), values, size * width_) == 0;
      if (!is_trusted_) stop_ = first_;
      gFlatBaskets += is_trusted_;
    }
    is_array_ ? ShowArray(values, size) : ShowNumber(values, width_);
    return true;
  }

  bool TakeBasket(Long64_t entry) {
    TBranch* branch = tree_.GetTree()->GetBranch(name_.c_str());
    const Int_t index = branch->GetReadBasket();
    if (index < 0 || index >= branch->GetWriteBasket()) return false;  // the last may be stored within the tree
    auto* basket = static_cast<TBasket*>(branch->GetListOfBaskets()->At(index));
    if (basket == nullptr || basket->GetBufferRef() == nullptr) return false;
    first_ = branch->GetBasketEntry()[index];
    stop_ = branch->GetBasketEntry()[index + 1];
    const Int_t begin = basket->GetKeylen();
    const Int_t end = basket->GetLast();
    if (entry < first_ || entry >= stop_ || basket->GetNevBuf() != stop_ - first_) return false;
    if (end < begin || end > basket->GetBufferRef()->BufferSize()) return false;
    if (is_array_ ? !TakeStarts(basket->GetEntryOffset(), begin, end) : end - begin != (stop_ - first_) * width_) {
      return false;
    }
    bytes_.resize(std::max(bytes_.size(), end - begin + sizeof number_));
    TakeValues(basket->GetBufferRef()->Buffer() + begin, end - begin);
    return true;
  }

  bool TakeStarts(const Int_t* offsets, Int_t begin, Int_t end) {
    if (offsets == nullptr || offsets[0] != begin) return false;
    const std::size_t entries = stop_ - first_;
    const int shift = __builtin_ctz(width_);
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
    return falls == 0 && bits % width_ == 0;
  }

  void TakeValues(const char* stored, std::size_t size) {
    if (width_ == 1) std::memcpy(bytes_.data(), stored, size);
    if (width_ == 2) FromBigEndian<UShort_t>(stored, size);
    if (width_ == 4) FromBigEndian<UInt_t>(stored, size);
    if (width_ == 8) FromBigEndian<ULong64_t>(stored, size);
  }

  template <typename Word>
  void FromBigEndian(const char* stored, std::size_t size) {
    std::byte* into = bytes_.data();
    for (std::size_t at = 0; at < size; at += sizeof(Word)) {
      Word word;
      std::memcpy(&word, stored + at, sizeof word);
      word = __builtin_bswap64(word) >> (64 - 8 * sizeof word);
      std::memcpy(into + at, &word, sizeof word);
    }
  }

  std::unique_ptr<RColumnReaderBase> root_reader_;
  TTree& tree_;
  const Long64_t& entry_;
  std::string name_;
  Int_t width_;
  bool is_array_;
  bool is_trusted_ = true;
  // The current basket.
  Long64_t first_ = 0;
  Long64_t stop_ = 0;
  std::vector<std::byte> bytes_;
  std::vector<std::uint32_t> starts_;
  // The current entry.
  Long64_t shown_ = -1;
  std::uint64_t number_ = 0;
  View view_;
  alignas(std::uint64_t) std::byte nothing_[64]{};
};

/// The type under which RDataFrame reads a branch, or null unless it is a plain number or an array of such.
inline const std::type_info* FlatType(TBranch* branch) {
  if (branch == nullptr || branch->IsA() != TBranch::Class() || branch->GetNleaves() != 1) return nullptr;
  const auto* leaf = static_cast<const TLeaf*>(branch->GetListOfLeaves()->At(0));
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

/// Installs a FlatReader for each of `names` that is a flat column. Call it as the loop starts, before any node has
/// asked for its readers.
inline void ReadFlatColumns(ROOT::Detail::RDF::RLoopManager& loop, const std::vector<std::string>& names) {
  auto* source = dynamic_cast<ROOT::Internal::RDF::RTTreeDS*>(loop.GetDataSource());
  if (source == nullptr || loop.GetNSlots() != 1) return;
  TTree& tree = *source->GetTree();
  const auto has_friends = [](TTree* each) { return each->GetListOfFriends() && each->GetListOfFriends()->GetSize(); };
  const auto* chain = dynamic_cast<TChain*>(&tree);
  if ((chain != nullptr && chain->GetNtrees() != 1) || has_friends(&tree)) return;
  for (const std::string& name : names) {
    TBranch* branch = source->HasColumn(name) ? tree.GetBranch(name.c_str()) : nullptr;
    const std::type_info* type = FlatType(branch);
    if (type == nullptr || has_friends(tree.GetTree()) || loop.GetDatasetColumnReader(0, name, *type)) continue;
    auto root_reader = source->CreateColumnReader(0, name, *type, nullptr);
    if (!root_reader) continue;
    const auto& leaf = *static_cast<const TLeaf*>(branch->GetListOfLeaves()->At(0));
    std::vector<std::unique_ptr<ROOT::Detail::RDF::RColumnReaderBase>> readers;
    readers.emplace_back(new FlatReader(std::move(root_reader), tree, leaf));
    loop.AddDataSourceColumnReaders(name, std::move(readers), *type);
  }
}

}  // namespace hepdeck
