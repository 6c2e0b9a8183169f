"""Normalised plots, against yields that are worked out by hand."""

import uuid
from importlib import import_module

import numpy as np
import pytest
import uproot

import hepdeck

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]

BINS = (2, 0, 2)


@pytest.fixture
def write(origin):
    """Writes events with x = 0, 1, 2, ... and these weights. Each of `runs` is a genEventSumw and a genEventCount."""

    def write(weights, runs=None, name=None):
        name = name or f"{uuid.uuid4().hex}.root"
        with uproot.recreate(origin.directory / name) as file:
            events = file.mktree("Events", {"x": "float64", "genWeight": "float32"})
            if weights:
                events.extend({"x": np.arange(len(weights), dtype=float), "genWeight": np.float32(weights)})
            if runs is not None:
                tree = file.mktree("Runs", {"genEventSumw": "float64", "genEventCount": "int64"})
                for total, count in runs:
                    tree.extend({"genEventSumw": np.array([float(total)]), "genEventCount": np.array([count])})
        return origin.url(name)

    return write


@pytest.fixture
def stack(cluster):
    """Stacks one sample of 2 pb at 3/fb, which is 6000 events."""

    def stack(files, *, step=lambda frame: frame, on_bad_file="raise", weight=None, data=None, **options):
        events = step(cluster.RDataFrame("Events", files, on_bad_file=on_bad_file))
        sample = hepdeck.Sample("tt", events, "2 pb", **options)
        return hepdeck.stack([sample], "x", BINS, luminosity="3/fb", weight=weight, data=data)

    return stack


@pytest.mark.parametrize("source", ["events", "runs"])
def test_a_skipped_file_is_in_neither_sum_until_it_is_read(cluster, write, origin, source, capsys):
    late = f"late-{source}.root"
    files = [origin.url(late), write([2, 2, -1], [(3, 3)]), write([4, -2, 5], [(7, 3)])]
    events = cluster.RDataFrame("Events", files, on_bad_file="skip").Filter("x < 1")
    samples = [hepdeck.Sample("tt", events, "2 pb", sum_of_weights=source)]

    plot = hepdeck.stack(samples, "x", BINS, luminosity="3/fb")
    assert plot.yields["tt"] == pytest.approx((6000 * (2 + 4) / 10, 600 * np.hypot(2, 4)))
    (scale,) = plot.normalisations
    assert (scale.source, scale.files_read, [file.url for file in scale.skipped]) == (source, 2, files[:1])
    assert [file.url for file in cluster.last_run.skipped] == files[:1]
    assert "tt is normalised to 2 of its 3 files" in capsys.readouterr().err

    write([1, 9], [(10, 2)], name=late)
    assert hepdeck.stack(samples, "x", BINS, luminosity="3000/pb").yields["tt"].value == pytest.approx(6000 * 7 / 20)
    assert cluster.last_run.reuse.from_results > 0
    (origin.directory / files[1].rpartition("/")[2]).unlink()
    assert hepdeck.stack(samples, "x", BINS, luminosity="3/fb").yields["tt"].value == pytest.approx(6000 * 5 / 17)


def test_a_file_that_is_replaced_before_its_runs_are_read_is_refused(stack, write, monkeypatch):
    totals = import_module("hepdeck_engine.rdf.kernel.samples.runs_tree").RunsTotals
    url, begin = write([2, 3], [(10, 5)], name="replaced.root"), totals.__init__

    def after_a_replacement(*arguments):
        write([2, 3], [(99, 50)], name="replaced.root")
        begin(*arguments)

    monkeypatch.setattr(totals, "__init__", after_a_replacement)
    with pytest.raises(hepdeck.Error, match="was replaced between"):
        stack([write([1], [(4, 4)]), url])


def test_a_skim_is_normalised_to_every_entry_of_runs_also_where_no_event_is_left(stack, write):
    files = [write([2, 3], [(10, 5), (20, 9)]) + "?a=b", write([], [(70, 30)])]
    plot = stack(files)
    assert plot.values() == pytest.approx([6000 * 2 / 100, 6000 * 3 / 100])
    assert "a skim of 2 out of 44 events" in repr(plot)
    assert stack(files, sum_of_weights=50).yields["Total"].value == pytest.approx(600)


def test_samples_data_weights_and_variations_in_one_run(cluster, write, tmp_path):
    def frame(*weights):
        return cluster.RDataFrame("Events", write(list(weights))).Define("sf", "0.5")

    samples = [
        hepdeck.Sample("W", frame(1, 1, 2).Vary("x", "ROOT::RVecD{x - 1, x + 1}", ["down", "up"]), "4 fb"),
        hepdeck.Sample("tt", frame(5, 5), "1 pb", generator_weight="1"),
        hepdeck.Sample("W", frame(3), "0.002 pb"),
    ]
    data = [frame(7, 7, 7, 7), frame(7)]
    plots = hepdeck.stacks(samples, {"x": BINS, "2 * x": [0, 1, 10]}, luminosity="10/fb", data=data, weight="sf")
    plot = plots["x"]
    assert cluster.last_run.files == 5
    assert plot.values("W", flow=True) == pytest.approx([0, 5 + 10, 5, 10])
    assert plot.values("W", "x:up", flow=True) == pytest.approx([0, 10, 5, 15])
    assert plot.values(variation="x:down") == pytest.approx([2500 + 15, 2500 + 10])
    assert plot.band()[1][1] == pytest.approx(2505 + np.sqrt(2500**2 + 5**2 + 5**2))
    assert (plot.values("Data").tolist(), plot.yields["Data"].value) == ([2, 1], 5)
    assert plots["2 * x"].values("W") == pytest.approx([15, 15])
    assert "10 above the range" in repr(plot)
    plot.save(tmp_path / "plot.root")
    assert uproot.open(tmp_path / "plot.root")["W"].values() == pytest.approx([15, 5])


def test_a_range_of_entries_is_normalised_to_its_own_events(cluster, root, write):
    spec = root.RDF.Experimental.RDatasetSpec()
    spec.AddSample(root.RDF.Experimental.RSample("tt", "Events", write([1, 3, 96], [(100, 3)]))).WithGlobalRange((0, 2))

    def stacked(**options):
        sample = hepdeck.Sample("tt", cluster.RDataFrame(spec), "2 pb", **options)
        return hepdeck.stack([sample], "x", BINS, luminosity="3/fb")

    assert stacked(sum_of_weights="events").values() == pytest.approx([1500, 4500])
    with pytest.raises(hepdeck.Error, match="Runs counts whole files"):
        stacked()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([([1], [(1, 1)]), ([1], None)], r"not the sum of weights in its tree Runs.*\.root"),
        ([([1], None), ([1], [(5, 5)])], "has the tree Runs, and the first file has none"),
        ([([1], [(5, 5)]), ([1], [])], r"Runs of root:.* has no entry"),
        ([([1, 1], [(1, 1)])], "hold 2 events, but their trees Runs count 1"),
        ([([1, 1], [(500, 2)])], "genWeight sums to 2, and genEventSumw to 500"),
        ([([1, -1], None)], "tt: .* sum to 0"),
        ([([1, np.nan], None)], "sum to nan"),
    ],
)
def test_sums_that_cannot_be_right_are_refused(stack, write, files, message):
    with pytest.raises(hepdeck.Error, match=f"(?s){message}"):
        stack([write(*file) for file in files], on_bad_file="skip")


def test_what_would_bias_a_plot_is_refused(cluster, stack, write, origin):
    file, absent = write([1, 2], [(3, 2)]), origin.url("never.root")
    for files, options, message in [
        ([file, file], {}, "tt has root:.* twice"),
        ([file], {"data": cluster.RDataFrame("Events", file)}, "tt and Data both have"),
        ([file], {"step": lambda frame: frame.Range(1)}, "A Range leaves out"),
        ([file], {"step": lambda frame: frame.Alias("w", "genWeight"), "weight": "2 * w"}, "depends on genWeight"),
        ([file], {"step": lambda frame: frame.Redefine("genWeight", "1.f")}, "defines genWeight"),
        ([file], {"generator_weight": "1"}, "no other generator weight"),
        ([file], {"generator_weight": "mcWeight"}, "no column 'mcWeight'"),
        ([file, absent], {"on_bad_file": "skip", "sum_of_weights": 3}, "is of all files, and one was skipped"),
        ([file], {"data": cluster.RDataFrame("Events", [write([1]), absent], on_bad_file="skip")}, "file of data"),
    ]:
        with pytest.raises(hepdeck.Error, match=message):
            stack(files, **options)


def test_filters_may_divide_one_file_among_samples(cluster, write):
    events = cluster.RDataFrame("Events", write([1, 3], [(4, 2)]))
    samples = [hepdeck.Sample(cut, events.Filter(cut), "2 pb") for cut in ("x < 1", "x >= 1")]
    yields = hepdeck.stack(samples, "x", BINS, luminosity="3/fb").yields
    assert [each.value for each in yields.values()] == pytest.approx([1500, 4500, 6000])
