import awkward as ak
import numpy as np
import pytest
import uproot

from hepdeck_testbed.datasets.dimuon import dimuon_files


def read(path):
    with uproot.open(path) as file:
        return file["Events"].arrays()


@pytest.fixture(scope="module")
def path():
    return dimuon_files(1, 240_000)[0]


@pytest.fixture(scope="module")
def masses(path):
    events = read(path)
    pairs = events[(events.nMuon == 2) & (ak.sum(events.Muon_charge, axis=1) == 0)]
    pt, eta, phi, mass = (pairs[f"Muon_{name}"].to_numpy().astype(float) for name in ("pt", "eta", "phi", "mass"))
    momentum = np.array([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)])
    energy = np.sqrt((momentum**2).sum(axis=0) + mass**2)
    return np.sqrt(energy.sum(axis=1) ** 2 - (momentum.sum(axis=2) ** 2).sum(axis=0))


def test_has_the_open_data_columns_in_declared_clusters_and_says_it_is_simulated(path):
    with uproot.open(path) as file:
        tree = file["Events"]
        assert tree.keys() == ["nMuon", "Muon_pt", "Muon_eta", "Muon_phi", "Muon_mass", "Muon_charge"]
        assert (tree.classname, tree.member("fAutoFlush")) == ("TTree", 25_000)
        assert tree.common_entry_offsets() == [*range(0, 240_000, 25_000), 240_000]
        assert "Simulated" in tree.title


@pytest.mark.parametrize("peak", [0.548, 0.783, 1.019, 3.097, 3.686, 9.460, 10.023, 91.19])
def test_the_muons_reconstruct_a_peak(masses, peak):
    below, at, above = (np.sum(abs(masses / centre - 1) < 0.01) for centre in (0.88 * peak, peak, 1.12 * peak))
    assert at > 1.5 * max(below, above)


def test_content_follows_from_seed_and_file_number_alone(tmp_path):
    first, second = dimuon_files(2, 100, directory=tmp_path / "a")
    (again,) = dimuon_files(1, 100, directory=tmp_path / "b")
    (reseeded,) = dimuon_files(1, 100, seed=1, directory=tmp_path / "b")
    assert [read(each).tolist() == read(first).tolist() for each in (again, second, reseeded)] == [True, False, False]
