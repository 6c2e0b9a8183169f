"""Each kind of action gives the answer of local RDataFrame, however the dataset is split. x runs from 0 to 299."""

import gc
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
import pytest

import hepdeck

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]


def test_actions_over_chunks_that_a_filter_empties(root, cluster, urls):
    frame = cluster.RDataFrame("t", urls, npartitions=12)
    last = frame.Filter("x >= 250", "last")
    none = frame.Filter("x < 0")
    results = {name: getattr(last, name)("x") for name in ("Sum", "Mean", "StdDev", "Min", "Max")}
    count, stats, report = last.Count(), last.Stats("x"), frame.Report()
    profile = last.Profile1D(("p", "", 2, 250, 300), "x", "x")
    no_mean, no_deviation = none.Mean("x"), none.StdDev("x")

    assert {name: result.GetValue() for name, result in results.items()} == pytest.approx(
        {"Sum": 13725, "Mean": 274.5, "StdDev": 14.577379737, "Min": 250, "Max": 299}
    )
    assert (count.GetValue(), stats.GetN(), stats.GetMean()) == (50, 50, 274.5)
    assert (report.At("last").GetPass(), report.At("last").GetAll()) == (50, 300)
    assert [profile.GetBinContent(1), profile.GetBinContent(2)] == [262, 287]
    assert (no_mean.GetValue(), no_deviation.GetValue()) == (0, 0)
    assert (cluster.last_run.entries, cluster.last_run.chunks, cluster.last_run.chunks_done) == (300, 12, 12)


def test_varied_means_where_only_some_variations_pass(root, cluster, urls):
    varied = cluster.RDataFrame("t", urls, npartitions=12).Vary("x", "ROOT::RVecI{x - 100, x + 25}", ["down", "up"])
    selected = varied.Filter("x >= 250")
    means = root.RDF.Experimental.VariationsFor(selected.Mean("x"))
    deviations = root.RDF.Experimental.VariationsFor(selected.StdDev("x"))

    assert {key: means[key] for key in means.GetKeys()} == {"nominal": 274.5, "x:down": 0, "x:up": 287}
    assert deviations["x:up"] == pytest.approx(np.std(np.arange(75), ddof=1))
    with pytest.raises(KeyError, match="x:up"):
        means["up"]


def test_variations_can_be_asked_for_after_the_nominal_result(root, cluster, tree_urls):
    total = cluster.RDataFrame("t", tree_urls).Vary("x", "ROOT::RVecI{x + 1}", ["up"]).Sum("x")
    assert total.GetValue() == 44850
    assert root.RDF.Experimental.VariationsFor(total)["x:up"] == 45150


def test_rows_come_in_dataset_order_with_dataset_wide_entry_numbers(cluster, urls):
    frame = (
        cluster.RDataFrame("t", urls, npartitions=12).Define("entry", "rdfentry_").Define("pair", "ROOT::RVecI{x, -x}")
    )
    graph = frame.Graph("x", "entry")
    columns = frame.AsNumpy(["x", "entry", "rdfentry_", "pair"])

    assert columns["x"].tolist() == columns["entry"].tolist() == columns["rdfentry_"].tolist() == list(range(300))
    assert [list(pair) for pair in columns["pair"]] == [[x, -x] for x in range(300)]
    assert [graph.GetPointX(index) for index in range(graph.GetN())] == list(range(300))


def test_an_empty_source_numbers_its_entries_and_draws_distinct_random_numbers(cluster):
    frame = cluster.RDataFrame(1000).Define("entry", "rdfentry_").Define("random", "gRandom->Rndm()")
    first, second = frame.AsNumpy(["entry", "random"]), frame.AsNumpy(["random"])

    assert first["entry"].tolist() == list(range(1000))
    assert len({*first["random"], *second["random"]}) == 2000


def test_a_large_file_is_split_wherever_it_stands_in_the_list(cluster, write_file, origin):
    large = origin.url(write_file(0, 1_200_000, cluster=100_000))
    small = origin.url(write_file(0, 10))
    for files in ([large, small], [small, large]):
        assert cluster.RDataFrame("t", files).Sum("x").GetValue() == sum(range(1_200_000)) + 45
        assert cluster.last_run.chunks == 4


def test_files_without_entries_add_nothing(cluster, write_file, relay, urls, ntuple):
    empty = relay.url(write_file(entries=0, ntuple=ntuple))
    assert cluster.RDataFrame("t", [empty, urls[0], empty, urls[1]]).Mean("x").GetValue() == 99.5

    nothing = cluster.RDataFrame("t", [empty, empty])
    count, histogram = nothing.Count(), nothing.Histo1D(("h", "", 3, 0, 1), "x")
    assert (count.GetValue(), histogram.GetEntries(), histogram.GetNbinsX()) == (0, 0, 3)
    assert cluster.RDataFrame(0).Count().GetValue() == 0


def test_per_sample_values_follow_the_file(cluster, urls):
    marker = urls[1].rpartition("/")[2]
    frame = cluster.RDataFrame("t", urls * 2).DefinePerSample("w", f'rdfsampleinfo_.Contains("{marker}") ? 10 : 1')
    assert frame.Sum("w").GetValue() == 2400


def test_a_column_that_only_some_files_have(root, cluster, tree_urls, tmp_path):
    lacking = str(tmp_path / "lacking.root")
    root.RDataFrame(5).Define("y", "0.5").Snapshot("t", lacking)
    for files in ([tree_urls[0], lacking] * 3, [lacking, tree_urls[0]] * 3):
        frame = cluster.RDataFrame("t", files)
        total, available = frame.DefaultValueFor("x", 1000).Sum("x"), frame.FilterAvailable("x").Count()
        assert (total.GetValue(), available.GetValue()) == (3 * (4950 + 5000), 300)
    with pytest.raises(hepdeck.Error, match=r"(?s)lacking\.root.*\bx\b"):
        cluster.RDataFrame("t", [tree_urls[0], lacking]).Sum("x").GetValue()


def test_run_graphs_is_one_run_that_raises_what_fails(root, cluster, tree_urls):
    sums = [cluster.RDataFrame("t", url).Sum("x") for url in tree_urls]
    assert root.RDF.RunGraphs(sums) == 3
    assert cluster.last_run.entries == 300
    assert all(total.IsReady() for total in sums)
    assert [total.GetValue() for total in sums] == [4950, 14950, 24950]

    failing = cluster.RDataFrame(10).Define("x", 'throw std::runtime_error("no good"); return 1;').Sum("x")
    with pytest.raises(hepdeck.Error, match="no good"):
        root.RDF.RunGraphs([cluster.RDataFrame(10).Count(), failing])


def test_a_histogram_outlives_its_dataframe_and_the_open_file(root, cluster, tree_urls, tmp_path):
    with root.TFile.Open(str(tmp_path / "open.root"), "RECREATE"):
        histogram = cluster.RDataFrame("t", tree_urls).Histo1D(("h", "", 3, 0, 300), "x").GetValue()
    cluster.RDataFrame("t", tree_urls).Count().GetValue()
    assert [histogram.GetBinContent(index) for index in (1, 2, 3)] == [100, 100, 100]


def test_ctrl_c_in_an_action_that_runs_in_the_kernel_loses_no_result(cluster, tree_urls, monkeypatch):
    action = import_module("hepdeck_engine.rdf.kernel.one_piece.gathered_actions").GatheredAction
    run, histogram = action._run, cluster.RDataFrame("t", tree_urls).Histo1D("x")
    monkeypatch.setattr(action, "_run", lambda *arguments: signal.raise_signal(signal.SIGINT) or run(*arguments))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            histogram.GetValue()
    finally:
        signal.signal(signal.SIGINT, before)
    assert histogram.GetEntries() == 300


def test_live_visualize_shows_the_result_growing(root, cluster, tree_urls):
    histogram = cluster.RDataFrame("t", tree_urls).Histo1D(("h", "", 3, 0, 300), "x")
    root.RDF.Distributed.LiveVisualize({histogram: note_integral})
    assert histogram.Integral() == 300
    assert INTEGRALS == [100, 200, 300]


INTEGRALS = []


def note_integral(histogram):
    """Record the integral. This is at the top level, since ROOT parses a callback's source as it stands."""
    INTEGRALS.append(histogram.Integral())


def test_a_dataframe_collected_on_another_thread_is_destroyed_on_the_kernels(cluster, root):
    root.gInterpreter.Declare("pthread_t destroyer = 0; struct Witness { ~Witness() { destroyer = pthread_self(); } };")
    held = [cluster.RDataFrame(1).Define("x", "1")]
    held[0]._node.witness = root.Witness()
    with ThreadPoolExecutor(1) as background:
        background.submit(lambda: (held.clear(), gc.collect())).result()
    assert root.destroyer == 0

    cluster.RDataFrame(1)
    assert root.destroyer == threading.get_ident()
