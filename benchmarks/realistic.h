// The helpers and the table of scale factors of the realistic analysis.
#pragma once

#include <Math/Vector4D.h>
#include <TH2D.h>
#include <ROOT/RVec.hxx>

#include <algorithm>
#include <cmath>

namespace single_lepton {

using ROOT::RVecF;
using ROOT::RVecI;

/// By pt and |eta|. The analysis fills it from Python.
inline TH2D* efficiencies = nullptr;

inline double lepton_factor(float pt, float eta, double sigmas) {
  const int bin = efficiencies->FindBin(std::min(pt, 199.f), std::abs(eta));
  return efficiencies->GetBinContent(bin) + sigmas * efficiencies->GetBinError(bin);
}

inline double pileup_factor(float interactions, double shift) { return std::exp((0.002 + shift) * (interactions - 27)); }

inline double tag_factor(const RVecF& pt, const RVecI& is_tagged, double shift) {
  double factor = 1;
  for (const float each : pt[is_tagged]) factor *= 0.95 + 0.01 * std::log(each) + shift;
  return factor;
}

inline ROOT::RVec<RVecF> shifted(const RVecF& pt, const RVecF& eta, float central, float forward) {
  const RVecF shift = Where(abs(eta) < 1.3, RVecF(pt.size(), central), RVecF(pt.size(), forward));
  return {pt * (1.f - shift), pt * (1.f + shift)};
}

inline RVecI apart_from(const RVecF& eta, const RVecF& phi, float lepton_eta, float lepton_phi) {
  RVecI is_apart(eta.size());
  for (std::size_t jet = 0; jet < eta.size(); ++jet) {
    is_apart[jet] = ROOT::VecOps::DeltaR(eta[jet], lepton_eta, phi[jet], lepton_phi) > 0.4;
  }
  return is_apart;
}

inline double mass_of_first(std::size_t count, const RVecF& pt, const RVecF& eta, const RVecF& phi, const RVecF& mass) {
  ROOT::Math::PxPyPzEVector sum;
  for (std::size_t jet = 0; jet < std::min(count, pt.size()); ++jet) {
    sum += ROOT::Math::PtEtaPhiMVector(pt[jet], eta[jet], phi[jet], mass[jet]);
  }
  return sum.M();
}

inline double transverse_mass(float pt, float phi, float met, float met_phi) {
  return std::sqrt(2 * pt * met * (1 - std::cos(phi - met_phi)));
}

}  // namespace single_lepton
