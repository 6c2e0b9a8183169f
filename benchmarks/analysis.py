"""The workload, which both sides run unchanged: a lepton + jets ttbar selection with a jet energy scale variation."""

from typing import Any

type Results = dict[str, list[float]]
"""The bin contents of every histogram and variation, with under- and overflow, and the two counts."""

BRANCHES = (
    *("nMuon", "Muon_pt", "Muon_eta", "Muon_tightId", "Muon_pfRelIso04_all"),
    *("nElectron", "Electron_pt", "Electron_eta", "Electron_cutBased"),
    *("nJet", "Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass", "Jet_btagCSVV2"),
)
"""All that the analysis reads."""


def analyse(events: Any) -> Results:
    """Book everything on the distributed RDataFrame `events`, and run it in one pass."""
    import ROOT

    one_lepton = (
        events.Define("muons", "Muon_pt > 30 && abs(Muon_eta) < 2.1 && Muon_tightId && Muon_pfRelIso04_all < 0.15")
        .Define("electrons", "Electron_pt > 30 && abs(Electron_eta) < 2.1 && Electron_cutBased == 4")
        .Filter("Sum(muons) + Sum(electrons) == 1")
    )
    three_jets = (
        one_lepton.Vary("Jet_pt", "ROOT::RVec<ROOT::RVecF>{Jet_pt * 0.97f, Jet_pt * 1.03f}", ["down", "up"], "scale")
        .Define("good", "Jet_pt > 25 && abs(Jet_eta) < 2.4")
        .Filter("Sum(good) >= 3")
    )
    histograms = {
        "ht": three_jets.Filter("Sum(Jet_btagCSVV2[good] > 0.8) >= 1")
        .Define("ht", "Sum(Jet_pt[good])")
        .Histo1D(("ht", "", 100, 0, 1000), "ht"),
        "mass": three_jets.Define("leading", "Take(Nonzero(good), 3)")
        .Define(
            "mass",
            "InvariantMass(Take(Jet_pt, leading), Take(Jet_eta, leading), Take(Jet_phi, leading),"
            " Take(Jet_mass, leading))",
        )
        .Histo1D(("mass", "", 100, 0, 1000), "mass"),
    }
    counts = {"events": events.Count(), "one lepton": one_lepton.Count()}
    variations = {name: ROOT.RDF.Experimental.VariationsFor(each) for name, each in histograms.items()}

    results = {name: [float(count.GetValue())] for name, count in counts.items()}
    for name, varied in variations.items():
        for key in ("nominal", "scale:down", "scale:up"):
            histogram = varied[key]
            results[f"{name} {key}"] = [histogram.GetBinContent(index) for index in range(histogram.GetNcells())]
    return results
