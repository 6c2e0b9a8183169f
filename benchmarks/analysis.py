"""The workloads, which both sides run unchanged. The main one selects ttbar events, and varies the jets' energy."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

type Results = dict[str, list[float]]
"""The bin contents of every histogram and variation, with under- and overflow, and the two counts."""

BRANCHES = (
    *("nMuon", "Muon_pt", "Muon_eta", "Muon_tightId", "Muon_pfRelIso04_all"),
    *("nElectron", "Electron_pt", "Electron_eta", "Electron_cutBased"),
    *("nJet", "Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass", "Jet_btagCSVV2"),
)
"""The branches that `ttbar` reads."""

HELPERS = Path(__file__).with_name("ttbar.h")


type Booked = Callable[[], Results]
"""A function that runs all that was booked, in one pass."""

type Dataset = list[str] | Callable[[], Any]
"""The URLs of files with a tree Events, or a function that makes an RDatasetSpec."""

type Analysis = Callable[[Any], Booked]
"""A function that books an analysis on a distributed RDataFrame."""


def ttbar(events: Any, jet_pt: float = 25, bins: int = 100, lepton_pt: float = 30, also: str | None = None) -> Booked:
    """`also` is one more column to plot."""
    counts, _, variations = book_ttbar(events, jet_pt, bins, lepton_pt, also)
    return partial(_results, counts, variations)


def book_ttbar(
    events: Any, jet_pt: float = 25, bins: int = 100, lepton_pt: float = 30, also: str | None = None
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Return the counts, the histograms and their variations."""
    import ROOT

    one_lepton = (
        events.Define(
            "muons", f"Muon_pt > {lepton_pt} && abs(Muon_eta) < 2.1 && Muon_tightId && Muon_pfRelIso04_all < 0.15"
        )
        .Define("electrons", f"Electron_pt > {lepton_pt} && abs(Electron_eta) < 2.1 && Electron_cutBased == 4")
        .Filter("Sum(muons) + Sum(electrons) == 1")
    )
    three_jets = (
        one_lepton.Vary("Jet_pt", "ROOT::RVec<ROOT::RVecF>{Jet_pt * 0.97f, Jet_pt * 1.03f}", ["down", "up"], "scale")
        .Define("good", f"Jet_pt > {jet_pt} && abs(Jet_eta) < 2.4")
        .Filter("Sum(good) >= 3")
    )
    histograms = {
        "ht": three_jets.Filter("Sum(Jet_btagCSVV2[good] > 0.8) >= 1")
        .Define("ht", "Sum(Jet_pt[good])")
        .Histo1D(("ht", "", bins, 0, 1000), "ht"),
        "mass": three_jets.Define("leading", "Take(Nonzero(good), 3)")
        .Define(
            "mass",
            "InvariantMass(Take(Jet_pt, leading), Take(Jet_eta, leading), Take(Jet_phi, leading),"
            " Take(Jet_mass, leading))",
        )
        .Histo1D(("mass", "", bins, 0, 1000), "mass"),
    }
    if also:
        histograms[also] = three_jets.Histo1D((also, "", bins, 0, 100), also)
    counts = {"events": events.Count(), "one lepton": one_lepton.Count()}
    variations = {name: ROOT.RDF.Experimental.VariationsFor(each) for name, each in histograms.items()}
    return counts, histograms, variations


def ttbar_with_helpers(events: Any, header: Path, jet_pt: float = 25, bins: int = 100) -> Booked:
    """`header` is a copy of HELPERS."""
    import ROOT

    ROOT.RDF.Distributed.DistributeHeaders(str(header))
    one_lepton = (
        events.Define("muons", "top::tight_muons(Muon_pt, Muon_eta, Muon_tightId, Muon_pfRelIso04_all)")
        .Define("electrons", "top::tight_electrons(Electron_pt, Electron_eta, Electron_cutBased)")
        .Filter("Sum(muons) + Sum(electrons) == 1")
    )
    three_jets = (
        one_lepton.Vary("Jet_pt", "top::scaled(Jet_pt)", ["down", "up"], "scale")
        .Define("good", f"top::in_acceptance(Jet_pt, Jet_eta, {jet_pt}, 2.4)")
        .Filter("Sum(good) >= 3")
    )
    tagged = three_jets.Filter("top::tagged(Jet_btagCSVV2, good) >= 1").Define("ht", "Sum(Jet_pt[good])")
    masses = three_jets.Define("mass", "top::trijet_mass(Jet_pt, Jet_eta, Jet_phi, Jet_mass, good)")
    histograms = {
        "ht": tagged.Histo1D(("ht", "", bins, 0, 1000), "ht"),
        "mass": masses.Histo1D(("mass", "", bins, 0, 1000), "mass"),
    }
    counts = {"events": events.Count(), "one lepton": one_lepton.Count()}
    variations = {name: ROOT.RDF.Experimental.VariationsFor(each) for name, each in histograms.items()}
    return partial(_results, counts, variations)


def dimuon(events: Any, bins: int = 100) -> Booked:
    """Book a dimuon spectrum, whose filters keep most events."""
    pairs = events.Filter("nMuon == 2").Filter("Muon_charge[0] != Muon_charge[1]")
    masses = pairs.Define("mass", "InvariantMass(Muon_pt, Muon_eta, Muon_phi, Muon_mass)")
    spectrum = masses.Histo1D(("mass", "", bins, 0, 120), "mass")
    return lambda: {"mass": contents(spectrum)}


def _results(counts: dict[str, Any], variations: dict[str, Any]) -> Results:
    results = {name: [float(count.GetValue())] for name, count in counts.items()}
    for name, varied in variations.items():
        for key in ("nominal", "scale:down", "scale:up"):
            results[f"{name} {key}"] = contents(varied[key])
    return results


def contents(histogram: Any) -> list[float]:
    return [histogram.GetBinContent(index) for index in range(histogram.GetNcells())]
