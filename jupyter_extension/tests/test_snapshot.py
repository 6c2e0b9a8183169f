import pytest

import hepdeck

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]


def test_a_snapshot_to_the_origin_reads_back_in_order_and_replaces_an_earlier_one(cluster, origin, relay, urls, ntuple):
    name = f"snapshot{ntuple}"
    cluster.RDataFrame("t", urls, npartitions=6).Snapshot("t", relay.url(f"{name}.root"))
    assert len(list(origin.directory.glob(f"{name}_*.root"))) == 6

    written = cluster.RDataFrame("t", urls).Filter("x >= 150").Define("twice", "2 * x")
    back = written.Snapshot("t", relay.url(f"{name}.root"), ["twice"])

    assert back.AsNumpy()["twice"].tolist() == list(range(300, 600, 2))
    assert cluster.RDataFrame("t", relay.url(f"{name}_*.root")).Count().GetValue() == 150


def test_a_lazy_rntuple_snapshot_to_a_relative_path(root, cluster, urls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.root.d").mkdir()
    options = root.RDF.RSnapshotOptions()
    options.fLazy = True
    options.fOutputFormat = root.RDF.ESnapshotOutputFormat.kRNTuple
    snapshot = cluster.RDataFrame("t", urls).Snapshot("n", "my.root.d/out.root", ["x"], options)
    assert not list(tmp_path.glob("*/*"))

    back = snapshot.GetValue()

    assert back.Sum("x").GetValue() == 44850
    assert sorted(path.name for path in tmp_path.glob("*/*")) == [f"out_0000{file}_000.root" for file in range(3)]
    with pytest.raises(hepdeck.Error, match="overwrite the files that it reads"):
        back.Snapshot("n", "my.root.d/out.root")


def test_a_snapshot_that_cannot_be_written_names_the_place(cluster, tree_urls, tmp_path):
    frame = cluster.RDataFrame("t", tree_urls)
    with pytest.raises(hepdeck.Error, match="nowhere"):
        frame.Snapshot("t", tmp_path / "nowhere" / "out.root")
    assert frame.Count().GetValue() == 300


def test_two_snapshots_of_one_frame_into_subdirectories_one_of_them_empty(cluster, tree_urls, tmp_path):
    frame = cluster.RDataFrame("t", tree_urls)
    some = frame.Filter("x < 100").Snapshot("folder/t", tmp_path / "some.root")
    none = frame.Filter("x < 0").Snapshot("folder/t", tmp_path / "none.root")
    assert (some.Sum("x").GetValue(), none.Sum("x").GetValue(), none.Count().GetValue()) == (4950, 0, 0)
