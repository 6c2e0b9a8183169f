// The helpers of the ADL benchmark's queries 5 to 8.
#pragma once

#include <Math/Vector4D.h>
#include <ROOT/RVec.hxx>

#include <cmath>

namespace adl {

using ROOT::RVecF;
using ROOT::RVecI;
using Momentum = ROOT::Math::PxPyPzEVector;

inline ROOT::RVec<Momentum> momenta(const RVecF& pt, const RVecF& eta, const RVecF& phi, const RVecF& mass) {
  ROOT::RVec<Momentum> all;
  for (std::size_t i = 0; i < pt.size(); ++i) all.emplace_back(ROOT::Math::PtEtaPhiMVector(pt[i], eta[i], phi[i], mass[i]));
  return all;
}

inline bool has_z_pair(const RVecF& pt, const RVecF& eta, const RVecF& phi, const RVecF& mass, const RVecI& charge) {
  const auto muons = momenta(pt, eta, phi, mass);
  for (std::size_t i = 0; i < muons.size(); ++i) {
    for (std::size_t j = i + 1; j < muons.size(); ++j) {
      const double pair = (muons[i] + muons[j]).M();
      if (charge[i] != charge[j] && pair > 60 && pair < 120) return true;
    }
  }
  return false;
}

inline double top_candidate_pt(const RVecF& pt, const RVecF& eta, const RVecF& phi, const RVecF& mass) {
  const auto jets = momenta(pt, eta, phi, mass);
  double least = INFINITY, found = 0;
  for (std::size_t i = 0; i < jets.size(); ++i) {
    for (std::size_t j = i + 1; j < jets.size(); ++j) {
      for (std::size_t k = j + 1; k < jets.size(); ++k) {
        const Momentum three = jets[i] + jets[j] + jets[k];
        if (const double distance = std::abs(three.M() - 172.5); distance < least) least = distance, found = three.Pt();
      }
    }
  }
  return found;
}

inline RVecI apart_from(const RVecF& eta, const RVecF& phi, const RVecF& lepton_pt, const RVecF& lepton_eta,
                        const RVecF& lepton_phi) {
  RVecI is_apart(eta.size(), 1);
  for (std::size_t lepton = 0; lepton < lepton_pt.size(); ++lepton) {
    for (std::size_t jet = 0; lepton_pt[lepton] > 10 && jet < eta.size(); ++jet) {
      if (ROOT::VecOps::DeltaR(eta[jet], lepton_eta[lepton], phi[jet], lepton_phi[lepton]) < 0.4) is_apart[jet] = 0;
    }
  }
  return is_apart;
}

/// The hardest lepton outside the pair that is most like a Z, or -1. The first `muons` leptons are muons.
inline int extra_lepton(const RVecF& pt, const RVecF& eta, const RVecF& phi, const RVecF& mass, const RVecI& charge,
                        int muons) {
  const auto leptons = momenta(pt, eta, phi, mass);
  const int count = leptons.size();
  int first = -1, second = -1, extra = -1;
  double least = INFINITY;
  for (int i = 0; i < count; ++i) {
    for (int j = i + 1; j < count; ++j) {
      if (charge[i] == charge[j] || (i < muons) != (j < muons)) continue;
      const double distance = std::abs((leptons[i] + leptons[j]).M() - 91.2);
      if (distance < least) least = distance, first = i, second = j;
    }
  }
  for (int i = 0; first >= 0 && i < count; ++i) {
    if (i != first && i != second && (extra < 0 || pt[i] > pt[extra])) extra = i;
  }
  return extra;
}

}  // namespace adl
