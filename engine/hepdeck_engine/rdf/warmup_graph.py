"""A small analysis for warming ROOT up. It uses the templates that most analyses use."""

from typing import Any

import ROOT

_MODEL = ("h", "", 10, 0.0, 1.0)
# The columns have NanoAOD's types, since it is each template's first use that takes Cling long.
COLUMNS = {
    "n": "2u",
    "pt": "ROOT::RVecF{1, 2}",
    "id": "ROOT::RVecI{1, 2}",
    "tight": "ROOT::RVecB{true, false}",
}
CALLS: list[tuple[int, str, list[Any]]] = [
    (0, "Define", ["good", "pt > 0 && abs(pt) < 2.5 && tight && id == 1 && pt > 0.5 && pt < 9"]),
    (1, "Filter", ["n > 0 && Sum(good) >= 1"]),
    (2, "Vary", ["pt", "ROOT::RVec<ROOT::RVecF>{pt * 0.9f, pt * 1.1f}", ["down", "up"]]),
    (3, "Define", ["chosen", "Take(Nonzero(good), 1)"]),
    (4, "Define", ["total", "Sum(pt[good]) + InvariantMass(Take(pt, chosen), pt[good], pt[good], pt[good])"]),
    (5, "Histo1D", [_MODEL, "total"]),
    (6, "VariationsFor", []),
    (5, "Count", []),
]


def sample_frame() -> Any:
    frame = ROOT.ROOT.RDataFrame(2)
    for name, value in COLUMNS.items():
        frame = frame.Define(name, value)
    return frame
