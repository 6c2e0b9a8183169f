"""The eight queries of the ADL benchmark, for RDataFrame."""

from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.analysis import Booked, contents

QUERIES = range(1, 9)
UPPER_EDGE = 200
_KINEMATICS = ("pt", "eta", "phi", "mass")


def query(events: Any, number: int, bins: int = 100) -> Booked:
    _declare_helpers()
    frame, column = _plotted(events, number)
    histogram = frame.Histo1D(("h", "", bins, 0, UPPER_EDGE), column)
    return lambda: {"h": contents(histogram)}


@cache
def _declare_helpers() -> None:
    import ROOT

    ROOT.gInterpreter.Declare(f'#include "{Path(__file__).with_suffix(".h")}"')


def _plotted(events: Any, number: int) -> tuple[Any, str]:
    match number:
        case 1:
            return events, "MET_pt"
        case 2:
            return events, "Jet_pt"
        case 3:
            return events.Define("central", "Jet_pt[abs(Jet_eta) < 1]"), "central"
        case 4:
            return events.Filter("Sum(Jet_pt > 40) >= 2"), "MET_pt"
        case 5:
            return events.Filter("nMuon >= 2").Filter(f"adl::has_z_pair({_of('Muon')}, Muon_charge)"), "MET_pt"
        case 6:
            return events.Filter("nJet >= 3").Define("top", f"adl::top_candidate_pt({_of('Jet')})"), "top"
        case 7:
            apart = (
                f"adl::apart_from(Jet_eta, Jet_phi, {each}_pt, {each}_eta, {each}_phi)" for each in ("Muon", "Electron")
            )
            return events.Define("total", f"Sum(Jet_pt[Jet_pt > 30 && {' && '.join(apart)}])"), "total"
    leptons = events.Filter("nMuon + nElectron >= 3")
    for field in (*_KINEMATICS, "charge"):
        leptons = leptons.Define(f"Lepton_{field}", f"Concatenate(Muon_{field}, Electron_{field})")
    extra = leptons.Define("extra", f"adl::extra_lepton({_of('Lepton')}, Lepton_charge, nMuon)").Filter("extra >= 0")
    return extra.Define(
        "mt", "sqrt(2. * Lepton_pt[extra] * MET_pt * (1 - cos(double(Lepton_phi[extra]) - MET_phi)))"
    ), "mt"


def _of(collection: str) -> str:
    return ", ".join(f"{collection}_{field}" for field in _KINEMATICS)
