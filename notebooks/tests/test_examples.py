from pathlib import Path

import awkward as ak
import nbformat
import pytest
import uproot

from hepdeck_testbed.datasets import b_decays, top
from hepdeck_testbed.datasets.dimuon import dimuon_files

Z_MASS = 91.19


def peak(histogram):
    return f"{histogram}.GetBinCenter({histogram}.GetMaximumBin())"


def read(paths):
    return uproot.concatenate(dict.fromkeys(paths, "Events"))


@pytest.fixture(scope="module")
def muon_pairs():
    events = read(dimuon_files(4, 100_000))
    return events[(events.nMuon == 2) & (ak.sum(events.Muon_charge, axis=1) == 0)]


def test_examples_are_saved_without_outputs():
    notebooks = sorted(Path(__file__).parents[1].glob("examples/*.ipynb"))
    assert len(notebooks) == 6
    assert [path.name for path in notebooks if any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)] == []


@pytest.mark.slow
def test_dimuon_spectrum_holds_every_pair_and_peaks_at_the_j_psi(run_notebook, muon_pairs):
    entries, highest = run_notebook("dimuon", f"[spectrum.GetEntries(), {peak('spectrum')}]")
    assert entries == len(muon_pairs)
    assert highest == pytest.approx(3.097, rel=0.012)


@pytest.mark.slow
def test_preselection_keeps_the_z_bosons(run_notebook, examples, muon_pairs):
    kept, total, highest = run_notebook("preselection", f"[kept.GetValue(), total.GetValue(), {peak('mass')}]")
    written = read(examples.glob("preselected/z.root"))
    assert total == 400_000
    assert kept == len(written)
    # A fifth of the pairs are Z bosons, and most of their muons pass the cut.
    assert 0.15 < kept / len(muon_pairs) < 0.25
    assert ak.all(written.Muon_pt > 20)
    assert highest == pytest.approx(Z_MASS, abs=0.75)


@pytest.mark.slow
def test_b_decays_give_the_mass_and_the_asymmetry_that_were_put_in(run_notebook):
    peaks, asymmetry, error = run_notebook(
        "b_to_three_hadrons", "[[fit.GetParameter('peak') for fit in fits.values()], asymmetry, error]"
    )
    assert peaks == pytest.approx([b_decays.B_MASS] * 2, abs=1)
    assert 0.005 < error < 0.01
    assert asymmetry == pytest.approx(b_decays.ASYMMETRY, abs=3 * error)


@pytest.mark.slow
def test_ttbar_finds_the_top_quark_and_its_variations_match_a_selection_in_awkward(run_notebook):
    sums = "{key: masses['ttbar'][key].Integral(0, 26) for key in masses['ttbar'].GetKeys()}"
    found, highest = run_notebook("ttbar", f"[{sums}, {peak('expected("ttbar")')}]")

    events = read(top.top_files("ttbar", 2, 40_000))
    muons = (events.Muon_pt > 30) & (abs(events.Muon_eta) < 2.1) & events.Muon_tightId
    muons = muons & (events.Muon_pfRelIso04_all < 0.15)
    electrons = (events.Electron_pt > 30) & (abs(events.Electron_eta) < 2.1) & (events.Electron_cutBased == 4)
    events = events[ak.sum(muons, axis=1) + ak.sum(electrons, axis=1) == 1]

    def selected(scale=1.0, tag_weight=1.0):
        good = (events.Jet_pt * scale > 30) & (abs(events.Jet_eta) < 2.4)
        tags = ak.sum(good & (events.Jet_btagCSVV2 > 0.5), axis=1)
        return ak.sum(tag_weight ** tags[(ak.sum(good, axis=1) >= 4) & (tags >= 1)])

    assert found == pytest.approx(
        {
            "nominal": selected(),
            "jet_scale:down": selected(scale=0.97),
            "jet_scale:up": selected(scale=1.03),
            "b_tag:down": selected(tag_weight=0.97),
            "b_tag:up": selected(tag_weight=1.03),
        }
    )
    assert highest == pytest.approx(top.TOP_MASS, abs=15)


@pytest.mark.slow
def test_coffea_processor_sees_every_pair_and_the_z_boson(run_notebook, muon_pairs):
    highest = "result['mass'].axes[0].centers[result['mass'].values().argmax()]"
    pairs, mass = run_notebook("coffea_processor", f"[result['pairs'], {highest}]")
    assert pairs == len(muon_pairs)
    assert mass == pytest.approx(Z_MASS, abs=0.75)


@pytest.mark.slow
def test_corrections_and_models(run_notebook, muon_pairs):
    question = f"[spectra['all pairs'].Integral(0, 61), *({peak('each')} for each in spectra.values()), len(heavy)]"
    total, _, *peaks, heavy = run_notebook("corrections_and_models", question)
    assert total == pytest.approx(ak.sum(ak.prod(ak.where(muon_pairs.Muon_pt < 20, 0.9, 0.98), axis=1)))
    assert peaks == pytest.approx([Z_MASS] * 2, abs=2)
    assert heavy > 0
