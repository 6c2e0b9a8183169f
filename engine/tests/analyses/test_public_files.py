"""Real files from the experiments, over XRootD, against local RDataFrame."""

import pytest

from hepdeck_testbed.datasets.copies import with_new_uuid

pytestmark = pytest.mark.slow

NANOAOD = ("Events", "Jet_pt", "Muon_pt.size()")
HZZ = ("events", "Muon_Px", "NJet")
FILES = {
    "nanoAOD_2015_CMS_Open_Data_ttbar.root": NANOAOD,
    "cmsopendata2015_ttbar_19980_NANOAOD_RNTupleImporter_rntuple_v1-0-0-1.root": NANOAOD,
    "Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0.root": ("Events", "Muon_pt", "Sum(Muon_charge)"),
    "uproot-HZZ.root": HZZ,
    "uproot-HZZ-lzma.root": HZZ,
    "uproot-HZZ-objects.root": (
        "events",
        "ROOT::RVecF pt; for (const auto &muon : muonp4) pt.push_back(muon.Pt()); return pt;",
        "jetp4.size()",
    ),
}


def analyse(root, frame, momenta, other):
    selected = (
        frame.Define("p", momenta)
        .Vary("p", "ROOT::RVec<ROOT::RVecF>{p * 0.9f, p * 1.1f}", ["down", "up"], "scale")
        .Filter("Any(p > 30)")
        .Define("total", "Sum(p[p > 30])")
        .Define("other", f"double({other})")
    )
    histogram = selected.Histo1D(("h", "", 60, 0, 600), "total")
    varied = root.RDF.Experimental.VariationsFor(histogram)
    entries, passing, total = frame.Count(), selected.Count(), selected.Sum("other")
    return {
        "entries": entries.GetValue(),
        "passing": passing.GetValue(),
        "other": total.GetValue(),
        **{str(key): [varied[str(key)].GetBinContent(index) for index in range(62)] for key in varied.GetKeys()},
    }


def test_every_public_file_is_covered(test_data):
    assert {path.name for path in test_data.glob("*.root")} == set(FILES)


@pytest.mark.parametrize("file", FILES)
def test_results_equal_local_rdataframe_cold_and_warm(root, cluster, origin, relay, test_data, file):
    name, *columns = FILES[file]
    copies = [f"first-{file}", f"second-{file}"]
    for copy in copies:
        (origin.directory / copy).write_bytes(with_new_uuid((test_data / file).read_bytes()))
    expected = analyse(root, root.RDataFrame(name, [str(test_data / file)] * 2), *columns)
    assert 0 < expected["passing"] <= expected["entries"]
    assert expected["scale:down"] != expected["nominal"] != expected["scale:up"]
    urls = [relay.url(copy) for copy in copies]

    assert analyse(root, cluster.RDataFrame(name, urls), *columns) == expected
    cold = cluster.last_run
    assert analyse(root, cluster.RDataFrame(name, urls), *columns) == expected
    warm = cluster.last_run

    assert cold.entries == warm.entries == expected["entries"]
    assert cold.bytes_from_origin > 0
    assert (warm.bytes_from_origin, warm.hit_rate, warm.cache_faults) == (0, 1, 0)
