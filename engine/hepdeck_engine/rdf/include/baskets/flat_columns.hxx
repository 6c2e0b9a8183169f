// Has RDataFrame's loop read a TTree's plain numbers and arrays of them a basket at a time. ROOT goes through several
// layers for each entry of each column, which takes a third of a NanoAOD event loop. Cling compiles this, in a runner.
#pragma once

#include <TChain.h>
#include <ROOT/RDF/RLoopManager.hxx>
#include <ROOT/RTTreeDS.hxx>

#include <algorithm>
#include <memory>
#include <string>

#include "flat_basket.hxx"

namespace hepdeck {

/// Wraps ROOT's own reader, which still fetches each basket, reports its faults, and reads the first wanted entry in
/// it. This class reads the other entries only if the basket is laid out as expected, and that first entry agrees.
class R__CLING_PTRCHECK(off) FlatReader final : public ROOT::Detail::RDF::RColumnReaderBase {
 public:
  FlatReader(std::unique_ptr<RColumnReaderBase> root_reader, TTree& tree, const TLeaf& leaf)
      : root_reader_(std::move(root_reader)),
        tree_(tree),
        entry_(tree.*(&Access::fReadEntry)),
        name_(leaf.GetName()),
        basket_(leaf) {}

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
      if (entry >= basket_.first && entry < basket_.stop) {
        // The bytes have room for a whole word at their end. A narrower number is in the word's first bytes.
        basket_.is_array ? ShowArray(Values(entry), Size(entry)) : ShowNumber(Values(entry), sizeof number_);
      } else if (!ReadThroughRoot(loop_entry, entry)) {
        return nullptr;
      }
      shown_ = entry;
    }
    return basket_.is_array ? static_cast<void*>(&view_) : &number_;
  }

  void ShowArray(std::byte* values, std::size_t size) {
    view_.~View();
    new (&view_) View(size != 0 ? values : nothing_, size);
  }

  void ShowNumber(const std::byte* value, std::size_t width) { std::memcpy(&number_, value, width); }

  std::byte* Values(Long64_t entry) { return bytes_.data() + basket_.Start(entry) * basket_.width; }
  std::size_t Size(Long64_t entry) const { return basket_.Start(entry + 1) - basket_.Start(entry); }

  bool ReadThroughRoot(Long64_t loop_entry, Long64_t entry) {
    void* theirs = root_reader_->TryGet<void>(loop_entry);
    if (theirs == nullptr) return false;
    auto* values = basket_.is_array ? static_cast<View*>(theirs)->data() : static_cast<std::byte*>(theirs);
    const std::size_t size = basket_.is_array ? static_cast<View*>(theirs)->size() : 1;
    // For an empty array, ROOT reads no basket.
    if (size != 0 && is_trusted_) {
      is_trusted_ =
          TakeBasket(entry) && Size(entry) == size && std::memcmp(Values(entry), values, size * basket_.width) == 0;
      if (!is_trusted_) basket_.stop = basket_.first;
      gFlatBaskets += is_trusted_;
    }
    basket_.is_array ? ShowArray(values, size) : ShowNumber(values, basket_.width);
    return true;
  }

  bool TakeBasket(Long64_t entry) {
    TBranch& branch = *tree_.GetTree()->GetBranch(name_.c_str());
    const Int_t index = branch.GetReadBasket();
    if (index < 0 || !basket_.Take(branch, index, static_cast<TBasket*>(branch.GetListOfBaskets()->At(index)))) {
      return false;
    }
    bytes_.resize(std::max(bytes_.size(), basket_.Bytes(basket_.first, basket_.stop) + sizeof number_));
    basket_.Decode(basket_.first, basket_.stop, bytes_.data());
    return entry >= basket_.first && entry < basket_.stop;
  }

  std::unique_ptr<RColumnReaderBase> root_reader_;
  TTree& tree_;
  const Long64_t& entry_;
  std::string name_;
  bool is_trusted_ = true;
  FlatBasket basket_;
  std::vector<std::byte> bytes_;
  // The current entry.
  Long64_t shown_ = -1;
  std::uint64_t number_ = 0;
  View view_;
  alignas(std::uint64_t) std::byte nothing_[64]{};
};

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
    std::vector<std::unique_ptr<ROOT::Detail::RDF::RColumnReaderBase>> readers;
    readers.emplace_back(new FlatReader(std::move(root_reader), tree, LeafOf(*branch)));
    loop.AddDataSourceColumnReaders(name, std::move(readers), *type);
  }
}

}  // namespace hepdeck
