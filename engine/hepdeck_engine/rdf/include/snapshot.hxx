// Describes the files that chunks write for a Snapshot, and joins them without recompressing a basket or a page.
#pragma once

#include <TFile.h>
#include <TKey.h>
#include <TLeaf.h>
#include <TMemFile.h>
#include <TTree.h>
#include <unistd.h>
#include <ROOT/RNTupleMerger.hxx>
#include <ROOT/RNTupleReader.hxx>
#include <ROOT/RPageStorageFile.hxx>
#include <ROOT/RRawFile.hxx>

#include <algorithm>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace hepdeck {

/// Describes the file that a chunk has written.
struct PieceInfo {
  PieceInfo(const std::string& path, const std::string& name, bool is_ntuple) {
    const TDirectory::TContext context;
    const std::unique_ptr<TFile> file(TFile::Open(path.c_str(), "READ_WITHOUT_GLOBALREGISTRATION"));
    if (!file || file->TestBit(TFile::kRecovered)) throw std::runtime_error("its file is not whole");
    compression = file->GetCompressionSettings();
    if (is_ntuple) {
      const std::unique_ptr<ROOT::RNTuple> anchor(file->Get<ROOT::RNTuple>(name.c_str()));
      if (!anchor) throw std::runtime_error("its file holds no RNTuple");
      const auto source = ROOT::Internal::RPageSourceFile::CreateFromAnchor(*anchor);
      source->Attach();
      const auto descriptor = source->GetSharedDescriptorGuard();
      entries = descriptor->GetNEntries();
      for (const auto& field : descriptor->GetTopLevelFields()) {
        columns.push_back(field.GetFieldName());
        types.push_back(TypeOf(descriptor.GetRef(), field));
      }
      return;
    }
    auto* tree = file->Get<TTree>(name.c_str());
    if (tree == nullptr) throw std::runtime_error("its file holds no TTree");
    entries = tree->GetEntries();
    for (auto* branch : TRangeDynCast<TBranch>(tree->GetListOfBranches())) {
      columns.emplace_back(branch->GetName());
      types.push_back(TypeOf(*branch));
    }
  }

  Long64_t entries = 0;
  int compression = 0;
  std::vector<std::string> columns;
  std::vector<std::string> types;

 private:
  static std::string TypeOf(TBranch& branch) {
    std::string type = branch.GetClassName();
    if (type.empty()) {
      for (auto* leaf : TRangeDynCast<TLeaf>(branch.GetListOfLeaves())) {
        const std::string title = leaf->GetTitle();
        type +=
            (type.empty() ? "" : ":") + (leaf->GetTypeName() + title.substr(std::min(title.find('['), title.size())));
      }
    }
    return type;
  }

  static std::string TypeOf(const ROOT::RNTupleDescriptor& descriptor, const ROOT::RFieldDescriptor& field) {
    std::string type = field.GetTypeName();
    if (type.empty()) {
      for (const auto& member : descriptor.GetFieldIterable(field)) {
        type += "{" + member.GetFieldName() + ": " + TypeOf(descriptor, member) + "}";
      }
    }
    return type;
  }
};

/// One chunk's file, inside the kernel's spool.
class SpooledFile final : public ROOT::Internal::RRawFile {
 public:
  SpooledFile(int spool, std::uint64_t offset, std::uint64_t size)
      : RRawFile("spool", Unbuffered()), spool_(spool), offset_(offset), size_(size) {}

  std::unique_ptr<RRawFile> Clone() const final { return std::make_unique<SpooledFile>(spool_, offset_, size_); }

 private:
  static ROptions Unbuffered() {
    ROptions options;
    options.fBlockSize = 0;
    return options;
  }

  void OpenImpl() final {}
  std::uint64_t GetSizeImpl() final { return size_; }

  std::size_t ReadAtImpl(void* buffer, std::size_t size, std::uint64_t offset) final {
    size = std::min<std::uint64_t>(size, size_ - std::min(offset, size_));
    for (std::size_t done = 0; done < size;) {
      const auto got = pread(spool_, static_cast<char*>(buffer) + done, size - done, offset_ + offset + done);
      if (got <= 0) throw std::runtime_error("a chunk's output cannot be read back");
      done += got;
    }
    return size;
  }

  int spool_;
  std::uint64_t offset_;
  std::uint64_t size_;
};

/// Writes one TTree or RNTuple into a file, in place of any object of its name.
class PieceMerger {
 public:
  PieceMerger(const std::string& path, const char* mode, int compression, const std::string& folder, std::string name)
      : name_(std::move(name)) {
    const TDirectory::TContext context;
    file_.reset(TFile::Open(path.c_str(), mode, "", compression));
    if (!file_ || file_->IsZombie()) throw std::runtime_error("ROOT cannot open it");
    if (!folder.empty()) file_->mkdir(folder.c_str(), "", true);
    directory_ = folder.empty() ? file_.get() : file_->GetDirectory(folder.c_str());
    if (directory_ == nullptr) throw std::runtime_error("its " + folder + " is not a folder");
    if (const TKey* key = directory_->GetKey(name_.c_str())) {
      auto* tree = std::string(key->GetClassName()) == "TTree" ? directory_->Get<TTree>(name_.c_str()) : nullptr;
      if (tree != nullptr) tree->Delete("all");  // which frees its baskets too
      directory_->Delete((name_ + ";*").c_str());
    }
  }

  /// The first call makes the tree, with only those of its branches that are among `columns`.
  void AddTree(int spool, std::uint64_t offset, std::uint64_t size, const std::vector<std::string>& columns) {
    std::vector<char> bytes(size);
    SpooledFile(spool, offset, size).ReadAt(bytes.data(), size, 0);
    const TDirectory::TContext context;
    TMemFile piece("piece", TMemFile::ZeroCopyView_t(bytes.data(), size));
    auto* from = piece.Get<TTree>(name_.c_str());
    if (from == nullptr) throw std::runtime_error("a chunk's output holds no TTree");
    directory_->cd();
    if (tree_ == nullptr) {
      for (auto* branch : TRangeDynCast<TBranch>(from->GetListOfBranches())) {
        if (std::find(columns.begin(), columns.end(), branch->GetName()) == columns.end()) Disable(*branch);
      }
      tree_ = from->CloneTree(0);
      if (tree_ == nullptr) throw std::runtime_error("ROOT cannot make the TTree");
      from->GetListOfClones()->Remove(tree_);
      from->ResetBranchAddresses();
      tree_->ResetBranchAddresses();
    }
    // Past this limit ROOT would go on in a second file.
    const auto limit = TTree::GetMaxTreeSize();
    TTree::SetMaxTreeSize(std::numeric_limits<Long64_t>::max());
    const auto expected = tree_->GetEntries() + from->GetEntries();
    const auto copied = from->GetEntries() > 0 ? tree_->CopyEntries(from, -1, "fast", true) : 0;
    TTree::SetMaxTreeSize(limit);
    tree_->ResetBranchAddresses();
    if (copied < 0 || tree_->GetEntries() != expected) throw std::runtime_error("its branches do not fit the first");
  }

  /// The first RNTuple decides the fields. One without entries must be the only one.
  void AddNTuple(int spool, std::uint64_t offset, std::uint64_t size) {
    auto file = std::make_unique<SpooledFile>(spool, offset, size);
    sources_.push_back(
        std::make_unique<ROOT::Internal::RPageSourceFile>(name_, std::move(file), ROOT::RNTupleReadOptions()));
  }

  void Finish() {
    const TDirectory::TContext context;
    if (tree_ != nullptr) {
      tree_->AutoSave("flushbaskets");
    } else {
      MergeNTuples();
    }
    file_->Close();
    if (file_->TestBit(TFile::kWriteError)) throw std::runtime_error("a write has failed");
  }

 private:
  static void Disable(TBranch& branch) {
    branch.SetBit(kDoNotProcess);
    for (auto* member : TRangeDynCast<TBranch>(branch.GetListOfBranches())) Disable(*member);
  }

  void MergeNTuples() {
    const auto first = sources_.front()->Clone();
    first->Attach();
    const auto descriptor = first->GetSharedDescriptorGuard();
    // The merger copies pages as they are only if it is asked for the compression that they have.
    ROOT::RNTupleWriteOptions options;
    for (const auto& cluster : descriptor->GetClusterIterable()) {
      for (const auto& range : cluster.GetColumnRangeIterable()) {
        if (const auto compression = range.GetCompressionSettings()) options.SetCompression(*compression);
      }
    }
    auto sink = std::make_unique<ROOT::Internal::RPageSinkFile>(name_, *directory_, options);
    if (descriptor->GetNEntries() == 0) {  // on which the merger aborts
      const auto model = sink->InitFromDescriptor(descriptor.GetRef(), false);
      sink->CommitDataset();
      return;
    }
    std::vector<ROOT::Internal::RPageSource*> sources;
    for (const auto& source : sources_) sources.push_back(source.get());
    ROOT::Experimental::Internal::RNTupleMerger(std::move(sink)).Merge(sources).ThrowOnError();
  }

  std::string name_;
  std::unique_ptr<TFile> file_;
  TDirectory* directory_ = nullptr;
  TTree* tree_ = nullptr;  // owned by the file
  std::vector<std::unique_ptr<ROOT::Internal::RPageSource>> sources_;
};

}  // namespace hepdeck
