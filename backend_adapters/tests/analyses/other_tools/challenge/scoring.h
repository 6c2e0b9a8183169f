#ifndef SCORING_H
#define SCORING_H

#include <TMVA/RBDT.hxx>

inline float Score(const TMVA::Experimental::RBDT& model, float x) { return model.Compute(std::vector<float>{x})[0]; }

#endif
