"""A dataset's chunks, and what the kernel saw of it earlier, never show in a result."""

import pytest

import hepdeck

pytestmark = pytest.mark.slow


def cut_flow(report):
    return [(str(cut.GetName()), cut.GetPass(), cut.GetAll()) for cut in report]


@pytest.mark.parametrize(
    ("before", "after"), [(400_000, 1_200_000), (1_200_000, 400_000), (600_000, 1_100_000), (1_100_000, 1_000_000)]
)
def test_a_dataframe_that_is_older_than_its_file_counts_the_new_one(cluster, write_tree, tmp_path, before, after):
    path = write_tree(tmp_path / "events.root", before)
    old = cluster.RDataFrame("t", path)
    write_tree(path, after)
    for frame in (old, cluster.RDataFrame("t", path), old, cluster.RDataFrame("t", path)):
        assert frame.Count().GetValue() == after
    assert cluster.last_run.reuse.from_results == cluster.last_run.chunks


@pytest.mark.parametrize(
    "code",
    [
        "1. / rdfsampleinfo_.NEntries()",
        "1. / rdfsampleinfo_.EntryRange().second",
        "auto [start, stop] = rdfsampleinfo_.EntryRange(); return 1. / (stop - start);",
    ],
)
def test_a_weight_per_sample_sees_the_whole_file(cluster, write_tree, tmp_path, code):
    frame = cluster.RDataFrame("t", write_tree(tmp_path / "events.root", 1_200_000))
    assert frame.DefinePerSample("w", code).Sum("w").GetValue() == pytest.approx(1)
    assert cluster.last_run.chunks == 3


def test_sample_info_is_that_of_local_rdataframe(root, cluster, write_tree, write_file, origin, tmp_path, monkeypatch):
    (tmp_path / "data" / "mc").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "data")
    write_tree("ttbar.root", 120)
    write_tree("mc/zz.root", 240)
    (origin.directory / write_file(ntuple=True)).rename("ntuple.root")
    chain = root.TChain("t")
    chain.Add("ttbar.root")
    chain.Add("mc/zz.root")

    def spec(*entry_range):
        samples = root.RDF.Experimental.RDatasetSpec()
        samples.AddSample(root.RDF.Experimental.RSample("top", "t", "ttbar.root"))
        samples.AddSample(root.RDF.Experimental.RSample("zz", "t", "mc/zz.root"))
        return samples.WithGlobalRange(entry_range) if entry_range else samples

    def seen(frame, code):
        return frame.DefinePerSample("seen", code).AsNumpy(["seen"])["seen"].tolist()

    info = "std::hash<std::string>()(rdfsampleinfo_.AsString()) / 2 + rdfsampleinfo_.NEntries()"
    names = ("ttbar.root", "./ttbar.root", ["mc/zz.root", "ttbar.root"], "mc/z*.root", "tt*.root", "ntuple.root")
    for arguments in (*(("t", name) for name in names), (chain,), (50,)):
        assert seen(cluster.RDataFrame(*arguments, npartitions=4), info) == seen(root.RDataFrame(*arguments), info)
    assert seen(cluster.RDataFrame(spec(100, 200), npartitions=4), info) == seen(root.RDataFrame(spec(100, 200)), info)
    assert set(seen(cluster.RDataFrame("t", "ttbar.root"), 'int(rdfsampleinfo_.Contains("data"))')) == {0}
    assert seen(cluster.RDataFrame(spec(), npartitions=4), "rdfsampleinfo_.GetSampleId()") == [0] * 120 + [1] * 240


def test_a_report_is_right_whichever_results_are_stored(cluster, write_tree, tmp_path):
    files = [write_tree(tmp_path / f"{number}.root") for number in range(2)]
    assert cluster.RDataFrame("t", files[0]).Filter("x < 50", "a").Count().GetValue() == 5000
    for stored_first in (files, files[::-1]):
        frame = cluster.RDataFrame("t", stored_first)
        counts = [frame.Filter("x < 50", "a").Count(), frame.Filter("x < 10", "b").Count()]
        assert cut_flow(frame.Report().GetValue()) == [("a", 10_000, 20_000), ("b", 2000, 20_000)]
        assert [count.GetValue() for count in counts] == [10_000, 2000]


def test_a_report_counts_the_filters_that_are_alive(root, cluster, write_tree, tmp_path):
    def reports(frame):
        half = frame.Filter("x < 50", "half").Count()
        half.GetValue()
        flows = [cut_flow(frame.Report().GetValue())]
        leaf = frame.Filter("x < 5", "leaf")
        inner = frame.Filter("x < 20", "outer").Define("y", "x * 2").Filter("y < 20", "inner")
        flows += [cut_flow(node.Report().GetValue()) for node in (frame, inner, leaf)]
        del half, leaf
        return [*flows, cut_flow(frame.Report().GetValue())]

    path = write_tree(tmp_path / "events.root")
    flows = reports(cluster.RDataFrame("t", path, npartitions=3))
    assert flows[0] == [("half", 5000, 10_000)]
    assert flows == reports(root.RDataFrame("t", path))


def test_histograms_follow_the_global_settings_of_th1(root, cluster, write_tree, tmp_path):
    def statistics(frame):
        frame = frame.Define("y", "x * 0.5")
        line = frame.Histo1D(("h", "", 10, 0, 57), "x")
        plane = frame.Histo2D(("h2", "", 5, 0, 57, 5, 0, 20), "x", "y")
        profile = frame.Profile1D(("p", "", 5, 0, 57), "x", "y")
        return [(each.GetMean(), each.GetStdDev(), each.GetSumw2N()) for each in (line, plane, profile)]

    path = write_tree(tmp_path / "events.root")
    found = []
    try:
        for overflows, sumw2 in ((False, False), (True, False), (False, True), (False, False)):
            root.TH1.StatOverflows(overflows)
            root.TH1.SetDefaultSumw2(sumw2)
            found.append(statistics(cluster.RDataFrame("t", path, npartitions=3)))
            assert found[-1] == [pytest.approx(each) for each in statistics(root.RDataFrame("t", path))]
    finally:
        root.TH1.StatOverflows(False)
        root.TH1.SetDefaultSumw2(False)
    assert [(each[0][0], each[0][2]) for each in found] == [(28, 0), (49.5, 0), (28, 12), (28, 0)]


@pytest.mark.parametrize("name", ["signal", "y1", "index"])
def test_a_column_that_a_later_file_lacks_is_named(cluster, write_tree, tmp_path, name):
    files = [write_tree(tmp_path / "with.root", 100, name), write_tree(tmp_path / "without.root", 100)]
    with pytest.raises(hepdeck.Error, match=rf"without\.root: it has no column '{name}'"):
        cluster.RDataFrame("t", files).Filter(f"{name} && x >= 0").Count().GetValue()


def test_a_name_that_only_a_later_file_has_as_a_column_is_named(cluster, write_tree, tmp_path):
    files = [write_tree(tmp_path / "without.root", 100), write_tree(tmp_path / "with.root", 100, "kRed")]
    with pytest.raises(hepdeck.Error, match=r"with\.root: it has a column 'kRed' that the first file lacked"):
        cluster.RDataFrame("t", files).Define("colour", "int(kRed)").Sum("colour").GetValue()


def test_a_column_that_went_with_a_rewrite_is_named(cluster, write_tree, tmp_path):
    frame = cluster.RDataFrame("t", write_tree(tmp_path / "events.root", 100, "signal"))
    write_tree(tmp_path / "events.root", 100)
    with pytest.raises(hepdeck.Error, match=r"events\.root: it has no column 'signal'"):
        frame.Filter("signal && x >= 0").Count().GetValue()


def test_a_range_leaves_no_empty_column_of_the_chunks_that_it_skips(cluster, write_tree, tmp_path):
    frame = cluster.RDataFrame("t", write_tree(tmp_path / "events.root", 1_200_000))
    frame = frame.Define("w", "2. * x * !v.empty()")
    assert frame.Sum("n").GetValue() > 0
    assert frame.Range(1_100_000, 0).Sum("w").GetValue() == 2000 * 4950
    assert (cluster.last_run.entries, cluster.last_run.loops.rdataframe) == (400_000, 0)
    assert frame.Sum("x").GetValue() == 12_000 * 4950
    assert cluster.last_run.loops.generated == 3


def test_a_chunk_that_a_range_skips_may_have_some_of_its_results_stored(cluster, write_tree, tmp_path):
    frame = cluster.RDataFrame("t", write_tree(tmp_path / "events.root", 1_200_000))
    last = frame.Range(1_100_000, 0)
    counts = [frame.Count(), last.Count()]
    assert [each.GetValue() for each in counts] == [1_200_000, 100_000]
    results = [last.Count(), last.Sum("x")]
    assert [each.GetValue() for each in results] == [100_000, 1000 * 4950]
    assert cluster.last_run.loops.rdataframe == 0
