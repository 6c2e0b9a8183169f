"""A single-lepton analysis as a group would write it, with nothing vouched for.

It has four samples, a header of helpers, a table of scale factors, twelve variations, 100 histograms and a cut flow.
"""

from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.analysis import Booked, Results, contents

CROSS_SECTIONS = {"ttbar": 830.0, "single_top": 220.0, "w_jets": 6100.0, "z_jets": 610.0}
_REGIONS = {
    "2j0b": "jets == 2 && tags == 0",
    "2j1b": "jets == 2 && tags >= 1",
    "3j0b": "jets >= 3 && tags == 0",
    "3j1b": "jets >= 3 && tags == 1",
    "3j2b": "jets >= 3 && tags >= 2",
}
# Each plotted column, with its expression unless it has been defined, and its range.
_PLOTS: dict[str, tuple[str | None, float, float]] = {
    "lepton_pt": (None, 0, 200),
    "lepton_eta": (None, -2.5, 2.5),
    "lepton_phi": (None, -3.2, 3.2),
    "MET_pt": (None, 0, 200),
    "MET_phi": (None, -3.2, 3.2),
    "Pileup_nTrueInt": (None, 0, 80),
    "jets": (None, 0, 10),
    "tags": (None, 0, 10),
    "jet_pt": (None, 0, 400),
    "jet_eta": (None, -2.5, 2.5),
    "first_pt": ("jet_pt[0]", 0, 400),
    "first_eta": ("jet_eta[0]", -2.5, 2.5),
    "second_pt": ("jet_pt[1]", 0, 400),
    "second_eta": ("jet_eta[1]", -2.5, 2.5),
    "ht": ("Sum(jet_pt)", 0, 1000),
    "best_score": ("Max(Jet_btagCSVV2[good])", 0, 1),
    "dijet_mass": ("single_lepton::mass_of_first(2, jet_pt, jet_eta, jet_phi, jet_mass)", 0, 600),
    "trijet_mass": ("single_lepton::mass_of_first(3, jet_pt, jet_eta, jet_phi, jet_mass)", 0, 1000),
    "separation": ("ROOT::VecOps::DeltaR(jet_eta[0], lepton_eta, jet_phi[0], lepton_phi)", 0, 6),
    "mt": ("single_lepton::transverse_mass(lepton_pt, lepton_phi, MET_pt, MET_phi)", 0, 200),
}
_TAGS = ["down", "up"]


def dataset(urls: list[str]) -> Any:
    """Return the specification that shares the files among the samples."""
    import ROOT

    spec = ROOT.RDF.Experimental.RDatasetSpec()
    for place, (name, cross_section) in enumerate(CROSS_SECTIONS.items()):
        metadata = ROOT.RDF.Experimental.RMetaData()
        metadata.Add("cross_section", cross_section)
        spec.AddSample(ROOT.RDF.Experimental.RSample(name, "Events", urls[place :: len(CROSS_SECTIONS)], metadata))
    return spec


def set_up() -> None:
    """Declare the helpers, and fill their table. Stock's workers have to call this too."""
    _set_up_once()


@cache
def _set_up_once() -> None:
    import ROOT

    ROOT.gInterpreter.Declare(f'#include "{Path(__file__).with_suffix(".h")}"')
    table = ROOT.TH2D("efficiencies", "", 10, 0, 200, 5, 0, 2.5)
    table.SetDirectory(ROOT.nullptr)
    ROOT.SetOwnership(table, False)
    for cell in range(table.GetNcells()):
        table.SetBinContent(cell, 0.9 + cell / 1000)
        table.SetBinError(cell, 0.01)
    ROOT.single_lepton.efficiencies = table


def realistic(events: Any, bins: int = 40, jet_pt: float = 30) -> Booked:
    import ROOT

    set_up()
    selected = _with_jets(_with_lepton(events), jet_pt)
    weighted = _with_weight(selected)
    for name, (expression, _, _) in _PLOTS.items():
        weighted = weighted.Define(name, expression) if expression else weighted
    varied = {}
    for region, cut in _REGIONS.items():
        passing = weighted.Filter(cut)
        for name, (_, low, up) in _PLOTS.items():
            histogram = passing.Histo1D((f"{region}_{name}", "", bins, low, up), name, "weight")
            varied[f"{region} {name}"] = ROOT.RDF.Experimental.VariationsFor(histogram)
    report = selected.Report()

    def results() -> Results:
        """Take each histogram's nominal bins, and all variations of one in each region."""
        found = {name: contents(each["nominal"]) for name, each in varied.items()}
        for name in (f"{region} ht" for region in _REGIONS):
            found |= {f"{name} {key}": contents(varied[name][key]) for key in map(str, varied[name].GetKeys())}
        return found | {"cut flow": [float(cut.GetPass()) for cut in report.GetValue()]}

    return results


def _with_lepton(events: Any) -> Any:
    frame = (
        events.DefinePerSample("sample_factor", 'rdfsampleinfo_.GetD("cross_section")')
        # Stock ROOT aborts where a varied column reads a per-sample column that is not redefined.
        .Redefine("sample_factor", "sample_factor")
        .Define("normalisation", "sample_factor / 1000")
        .Define("muons", "Muon_pt > 30 && abs(Muon_eta) < 2.1 && Muon_tightId && Muon_pfRelIso04_all < 0.15")
        .Define("electrons", "Electron_pt > 30 && abs(Electron_eta) < 2.1 && Electron_cutBased == 4")
        .Filter("Sum(muons) + Sum(electrons) == 1", "one lepton")
        .Filter("MET_pt > 20", "missing momentum")
    )
    for field in ("pt", "eta", "phi"):
        frame = frame.Define(f"lepton_{field}", f"Sum(Muon_{field}[muons]) + Sum(Electron_{field}[electrons])")
    return frame


def _with_jets(frame: Any, jet_pt: float) -> Any:
    for name, sizes in {"central": "0.02, 0", "forward": "0, 0.04", "flavour": "0.01, 0.01"}.items():
        frame = frame.Vary("Jet_pt", f"single_lepton::shifted(Jet_pt, Jet_eta, {sizes})", _TAGS, name)
    frame = frame.Define("apart", "single_lepton::apart_from(Jet_eta, Jet_phi, lepton_eta, lepton_phi)")
    frame = frame.Define("good", f"Jet_pt > {jet_pt} && abs(Jet_eta) < 2.4 && apart").Define("jets", "Sum(good)")
    frame = frame.Filter("jets >= 2", "two jets").Define("tagged", "good && Jet_btagCSVV2 > 0.8")
    for field in ("pt", "eta", "phi", "mass"):
        frame = frame.Define(f"jet_{field}", f"Jet_{field}[good]")
    return frame.Define("tags", "Sum(tagged)")


def _with_weight(frame: Any) -> Any:
    factors = {
        "lepton": ("single_lepton::lepton_factor(lepton_pt, lepton_eta, {})", 1),
        "pileup": ("single_lepton::pileup_factor(Pileup_nTrueInt, {})", 0.001),
        "tagging": ("single_lepton::tag_factor(Jet_pt, tagged, {})", 0.02),
    }
    for name, (code, shift) in factors.items():
        frame = frame.Define(f"{name}_weight", code.format(0))
        frame = frame.Vary(f"{name}_weight", f"ROOT::RVecD{{{code.format(-shift)}, {code.format(shift)}}}", _TAGS, name)
    return frame.Define("weight", "normalisation * genWeight * lepton_weight * pileup_weight * tagging_weight")
