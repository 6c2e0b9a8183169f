// Lets a Snapshot at the head of a graph write the entries that pass a filter further down. The Snapshot has to be at
// the head, where no column has been redefined. Cling compiles this, in the runner parent.
#pragma once

#include <TBranchElement.h>
#include <TLeaf.h>
#include <TTree.h>
#include <sys/stat.h>
#include <ROOT/RDataFrame.hxx>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

namespace hepdeck {

class Skim {
 public:
  /// A skim must be booked before any of the user's actions, which might change a column. It gives up as soon as a
  /// share of more than `most` of the entries passes, or its file has more than `most_bytes`.
  Skim(ROOT::RDF::RNode head, ROOT::RDF::RNode cut, double most, double most_bytes, const std::string& path,
       const std::vector<std::string>& columns)
      : most_(most), most_bytes_(most_bytes), path_(path) {
    // Actions run in the order of their booking, so this one has seen an entry by the time that the Snapshot asks.
    noted_ = cut.Filter([this] { return Note(); }, {}).Count();
    ROOT::RDF::RSnapshotOptions options;
    options.fLazy = true;
    options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kLZ4;
    options.fCompressionLevel = 1;
    options.fBasketSize = kBasketSize;
    written_ = head.Filter([this] { return Keeps(); }, {}).Snapshot(kName, path, columns, options);
  }
  Skim(const Skim&) = delete;
  Skim& operator=(const Skim&) = delete;

  static constexpr const char* kName = "skim";

  /// The number of entries written, or 0 if those are not all that passed.
  ULong64_t Kept() const { return gave_up_ || pending_ ? 0 : kept_; }

  bool IsTooLarge() const { return is_too_large_; }

 private:
  static constexpr int kBasketSize = 256000;
  /// A run of passing entries at the start says little about the rest.
  static constexpr double kGrace = 1000;

  static constexpr ULong64_t kEntriesPerSizeCheck = 1024;

  bool Note() {
    gave_up_ = gave_up_ || pending_;
    pending_ = true;
    return false;
  }

  // The first entry is always kept, since ROOT cannot read every empty dataset. The graph will reject it again.
  bool Keeps() {
    const bool is_wanted = std::exchange(pending_, false) || seen_ == 0;
    ++seen_;
    kept_ += is_wanted;
    if (is_wanted && !gave_up_ && kept_ % kEntriesPerSizeCheck == 0) {
      struct stat status{};
      is_too_large_ = stat(path_.c_str(), &status) == 0 && status.st_size > most_bytes_;
    }
    gave_up_ = gave_up_ || is_too_large_ || kept_ > kGrace + most_ * seen_;
    return is_wanted && !gave_up_;
  }

  double most_;
  double most_bytes_;
  std::string path_;
  bool is_too_large_ = false;
  ULong64_t seen_ = 0;
  ULong64_t kept_ = 0;
  bool pending_ = false;
  bool gave_up_ = false;
  ROOT::RDF::RResultPtr<ULong64_t> noted_;
  ROOT::RDF::RResultPtr<ROOT::RDF::RInterface<ROOT::Detail::RDF::RLoopManager>> written_;
};

/// Returns the column names as the lines of one string, which Python converts far sooner than a thousand strings.
inline std::string ColumnsOf(ROOT::RDF::RNode head) {
  std::string lines;
  for (const auto& name : head.GetColumnNames()) lines += name + '\n';
  return lines;
}

/// Whether Snapshot copies a column exactly. It truncates an array of two dimensions, and takes a string for an array
/// of characters.
inline bool IsCopiedExactly(TTree& tree, const std::string& column) {
  TBranch* branch = tree.GetBranch(column.c_str());
  if (branch == nullptr || branch->GetMother() != branch || branch->GetListOfLeaves()->GetEntries() != 1) return false;
  if (branch->IsA() == TBranchElement::Class()) return true;
  const auto* leaf = static_cast<TLeaf*>(branch->GetListOfLeaves()->At(0));
  const std::string title = leaf->GetTitle();
  return branch->IsA() == TBranch::Class() && std::count(title.begin(), title.end(), '[') <= 1 &&
         std::string(leaf->ClassName()) != "TLeafC";
}

}  // namespace hepdeck
