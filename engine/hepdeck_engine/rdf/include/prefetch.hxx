// A tree's cache that reads through ROOT's TFilePrefetch, and announces each block before ROOT looks for it on disk.
// Cling compiles it, in a runner.
#pragma once

#include <TEnv.h>
#include <TFile.h>
#include <TFilePrefetch.h>
#include <TTree.h>
#include <TTreeCache.h>

#include <ROOT/RDataFrame.hxx>
#include <cstdint>

#include "loop.hxx"

namespace hepdeck {

class AnnouncingCache : public TTreeCache {
 public:
  /// The tree in the file that holds `entry`, as the loop of `head` will read it.
  static TTree* TreeAt(ROOT::RDF::RNode head, Long64_t entry) {
    TTree* tree = TreeOf(head);
    return tree != nullptr && tree->LoadTree(entry) >= 0 ? tree->GetTree() : nullptr;
  }

  /// Gives the tree an AnnouncingCache. `announce` is the address of an `Announce` function.
  static void Begin(TTree& tree, const char* directory, std::uintptr_t announce) {
    tree.SetCacheSize(-1);
    const auto size = static_cast<Int_t>(tree.GetCacheSize());
    if (size == 0) return;
    tree.SetCacheSize(0);
    // The file owns the cache.
    current_ = new AnnouncingCache(tree, size, directory, reinterpret_cast<Announce>(announce));
  }

  /// Returns when ROOT's thread has ended, and so has written all its blocks and reported all its errors.
  static void End() {
    if (current_ != nullptr) current_->WaitFinishPrefetch();
    delete current_;
  }

  ~AnnouncingCache() override { current_ = nullptr; }

  /// A chain takes its cache along to the next file, whose blocks must not be saved as this file's.
  void SetFile(TFile* file, TFile::ECacheAction action) override {
    has_moved_ = has_moved_ || file != fFile;
    TTreeCache::SetFile(file, action);
  }

  Int_t ReadBufferExtPrefetch(char* buffer, Long64_t position, Int_t length, Int_t& index) override {
    // ROOT keeps two lists of baskets, and hands each to its thread when it first finds it unsorted.
    if (fNseek > 0 && !fIsSorted) {
      Sort();
      index = -1;
      fIsTransferred = true;
      if (!HandOver(fPos, fLen, fNb)) Prefetch(0, 0);
    }
    if (fBNseek > 0 && !fBIsSorted) {
      SecondSort();
      index = -1;
      if (!HandOver(fBPos, fBLen, fBNb)) SecondPrefetch(0, 0);
    }
    return TTreeCache::ReadBufferExtPrefetch(buffer, position, length, index);
  }

 private:
  /// Whether ROOT's thread may have the block. If not, its baskets are read one by one.
  using Announce = bool (*)(const Long64_t* starts, const Int_t* sizes, Int_t count);

  AnnouncingCache(TTree& tree, Int_t size, const char* directory, Announce announce)
      : TTreeCache(&tree, size), announce_(announce) {
    // ROOT reads the directory from gEnv as it starts its thread. No other cache may find it there.
    const TString other = gEnv->GetValue("Cache.Directory", "");
    gEnv->SetValue("Cache.Directory", directory);
    SetEnablePrefetching(false);
    SetEnablePrefetching(true);
    gEnv->SetValue("Cache.Directory", other);
  }

  bool HandOver(Long64_t* starts, Int_t* sizes, Int_t count) {
    if (has_moved_ || !announce_(starts, sizes, count)) return false;
    fPrefetch->ReadBlock(starts, sizes, count);
    return true;
  }

  static inline AnnouncingCache* current_ = nullptr;
  bool has_moved_ = false;
  Announce announce_;
};

}  // namespace hepdeck
