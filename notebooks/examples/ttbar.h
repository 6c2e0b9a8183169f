#ifndef HEPDECK_EXAMPLE_TTBAR_H
#define HEPDECK_EXAMPLE_TTBAR_H

#include <Math/Vector4D.h>

#include <ROOT/RVec.hxx>

// The mass of the hadronic top quark: of all sets of three jets with a b tag among them, that with the highest pT.
// Gives -1 if there is none.
inline double TopMass(const ROOT::RVecF& pt, const ROOT::RVecF& eta, const ROOT::RVecF& phi, const ROOT::RVecF& mass,
                      const ROOT::RVecI& tagged) {
  const auto jet = [&](std::size_t i) { return ROOT::Math::PtEtaPhiMVector(pt[i], eta[i], phi[i], mass[i]); };
  double highest = -1, result = -1;
  for (std::size_t i = 0; i < pt.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      for (std::size_t k = 0; k < j; ++k) {
        if (!tagged[i] && !tagged[j] && !tagged[k]) continue;
        const auto sum = jet(i) + jet(j) + jet(k);
        if (sum.Pt() > highest) {
          highest = sum.Pt();
          result = sum.M();
        }
      }
    }
  }
  return result;
}

#endif
