import awkward as ak
import pytest
import uproot

from hepdeck_testbed.datasets.ttbar import ttbar_files

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def paths():
    return ttbar_files(2, 21_000)


@pytest.fixture(scope="module")
def tree(paths):
    with uproot.open(paths[0]) as file:
        yield file["Events"]


def test_is_laid_out_and_compressed_like_nanoaod(paths, tree):
    assert (len(tree.branches), tree.member("fAutoFlush")) == (947, 20_000)
    assert tree.common_entry_offsets() == [0, 20_000, 21_000]
    assert tree["Jet_pt"].basket(0).block_compression_info[0][0] == "ZLIB"
    assert 1_200 < paths[0].stat().st_size / 21_000 < 1_700
    assert tree.file.root_directory.key("Events").fNbytes < 100_000


def test_about_seven_percent_have_one_good_lepton(tree):
    events = tree.arrays(filter_name="/^(Muon|Electron)_(pt|eta|tightId|pfRelIso04_all|cutBased)$/", how="zip")
    muons, electrons = events.Muon, events.Electron
    good_muons = (muons.pt > 30) & (abs(muons.eta) < 2.1) & muons.tightId & (muons.pfRelIso04_all < 0.15)
    good_electrons = (electrons.pt > 30) & (abs(electrons.eta) < 2.1) & (electrons.cutBased == 4)
    assert 0.06 < ak.mean(ak.sum(good_muons, axis=1) + ak.sum(good_electrons, axis=1) == 1) < 0.08


def test_jets_come_hardest_first(tree):
    pt = tree["Jet_pt"].array()
    assert ak.all(pt[:, :-1] >= pt[:, 1:])


def test_further_files_take_no_space(paths):
    assert paths[0] != paths[1]
    assert paths[0].samefile(paths[1])
