// Writes the file that a runner parent warms up on, with the columns of `warmup_graph`. Cling compiles this there.
#pragma once

#include <TFile.h>
#include <TTree.h>

namespace hepdeck {

inline void WriteSample(const char* path, const char* name) {
  TDirectory::TContext restorer;
  TFile file(path, "RECREATE");
  TTree tree(name, "");
  unsigned n = 2;
  float pt[] = {1, 2};
  int id[] = {1, 2};
  bool tight[] = {true, false};
  tree.Branch("n", static_cast<void*>(&n), "n/i");
  tree.Branch("pt", static_cast<void*>(pt), "pt[n]/F");
  tree.Branch("id", static_cast<void*>(id), "id[n]/I");
  tree.Branch("tight", static_cast<void*>(tight), "tight[n]/O");
  tree.Fill();
  tree.Fill();
  file.Write();
}

}  // namespace hepdeck
