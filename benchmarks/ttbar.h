// The helpers of the ttbar analysis, as a physicist would keep them in a header.
#pragma once

#include <Math/Vector4D.h>
#include <ROOT/RVec.hxx>

namespace top {

using ROOT::RVecB;
using ROOT::RVecF;
using ROOT::RVecI;

constexpr float kLeptonPt = 30;
constexpr float kLeptonEta = 2.1;
inline double btag_threshold = 0.8;

template <typename Values>
RVecI in_acceptance(const Values& pt, const Values& eta, float least_pt, float most_eta) {
  return pt > least_pt && abs(eta) < most_eta;
}

inline RVecI tight_muons(const RVecF& pt, const RVecF& eta, const RVecB& is_tight, const RVecF& isolation) {
  return in_acceptance(pt, eta, kLeptonPt, kLeptonEta) && is_tight && isolation < 0.15;
}

inline RVecI tight_electrons(const RVecF& pt, const RVecF& eta, const RVecI& id) {
  return in_acceptance(pt, eta, kLeptonPt, kLeptonEta) && id == 4;
}

inline ROOT::RVec<RVecF> scaled(const RVecF& pt) {
  static const std::vector<float> factors{0.97f, 1.03f};
  ROOT::RVec<RVecF> variations;
  for (const float factor : factors) variations.push_back(pt * factor);
  return variations;
}

inline int tagged(const RVecF& score, const RVecI& is_good) {
  int count = 0;
  for (std::size_t jet = 0; jet < score.size(); ++jet) count += is_good[jet] && score[jet] > btag_threshold;
  return count;
}

inline double trijet_mass(const RVecF& pt, const RVecF& eta, const RVecF& phi, const RVecF& mass, const RVecI& is_good) {
  ROOT::Math::PxPyPzEVector sum;
  for (const auto jet : Take(Nonzero(is_good), 3)) {
    sum += ROOT::Math::PtEtaPhiMVector(pt[jet], eta[jet], phi[jet], mass[jet]);
  }
  return sum.M();
}

inline double uncalled(const RVecF& pt) { return Sum(pt) / 1; }

}  // namespace top
