"""Live cuts and the cut flow on a real cluster. Expected values come from local RDataFrame or from numpy."""

import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
import uproot

import hepdeck
from hepdeck_model.explore.messages import CutQuestion
from hepdeck_testbed.datasets.dimuon import dimuon_files

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Three files of 400 events, and all their columns."""
    folder, generator, parts = tmp_path_factory.mktemp("explore"), np.random.default_rng(5), []
    for index in range(3):
        parts.append(
            {
                "n": generator.integers(0, 6, 400).astype("uint32"),
                "x": generator.uniform(0, 100, 400).round().astype("float64"),
                "tag": generator.choice([0.1, 0.3, 0.8, 0.9], 400).astype("float32"),
                "w": generator.normal(1, 0.7, 400),
            }
        )
        with uproot.recreate(folder / f"{index}.root") as file:
            file.mktree("t", {name: values.dtype for name, values in parts[-1].items()}).extend(parts[-1])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return SimpleNamespace(paths=[str(folder / f"{index}.root") for index in range(3)], **columns)


def ask(view, kind="plots", values=None, off=(), **more):
    asked = {"kind": kind, "settings": {"values": values or {}, "off": list(off)}, **more}
    answer = view._answer_to(CutQuestion.model_validate({"exploration": "", "asked": asked}))
    return answer.model_validate_json(answer.model_dump_json())


def cells(histogram):
    return [histogram.GetBinContent(cell) for cell in range(histogram.GetNcells())]


def run_locally(root, code):
    """Run copied code on local RDataFrame, and return its histograms."""
    local = SimpleNamespace(RDataFrame=lambda *args, **_: root.RDataFrame(*args))
    names = {"hepdeck": SimpleNamespace(connect=lambda _: local, explore=lambda _: None)}
    exec(code.replace("import hepdeck\n", ""), names)
    return names["histograms"]


@pytest.mark.usefixtures("reuse")
def test_a_drag_stores_the_columns_only_of_the_value_that_it_ends_on(cluster, files):
    frame = cluster.RDataFrame("t", files.paths).Filter("x * 2 > 10.5").Filter("w * 2 > 0.5")
    view = hepdeck.explore(frame.Histo1D(("h", "", 5, 0, 100), "x"))
    written = []
    for x, w in [(20.5, 0.5), (30.5, 0.5), (30.5, 0.6), (30.5, 0.7)]:
        plot = ask(view, values={0: x, 1: w}).results.plots[0]
        assert sum(plot.contents) == ((files.x * 2 > x) & (files.w * 2 > w)).sum()
        written.append(cluster.last_run.reuse.skims_written)
    assert written == [0, 0, 3, 0]


def test_after_any_changes_the_plots_are_those_of_the_copied_code(root, cluster, files):
    common = cluster.RDataFrame("t", files.paths).Define("good", "tag > 0.3f").Filter("n >= 2", "<b>twice")
    varied = common.Vary("x", "ROOT::RVecD{x * 0.9, x * 1.1}", ["down", "up"]).Filter(
        "good && x - 50 > -20", "<b>twice"
    )
    view = hepdeck.explore(
        {
            "x": root.RDF.Experimental.VariationsFor(varied.Histo1D(("x", ";$x$", 10, 0, 100), "x", "w")),
            "others": [common.Filter("!good").Histo1D(("n", "", 3, np.array([0.0, 1, 3, 9])), "n")],
        }
    )
    cuts = view._exploration.outline.cuts
    assert [(cut.name, cut.only_for) for cut in cuts] == [
        ("good", []),
        ("<b>twice", []),
        ("<b>twice", ["x"]),
        ("", ["others: n"]),
    ]
    start, generator = ask(view).results.plots, random.Random(1)
    for _ in range(3):
        values = {0: generator.choice([0.1, 0.8]), 1: generator.randint(1, 4), 2: generator.randint(-40, -1)}
        results = ask(view, values=values, off=generator.sample([1, 2, 3], generator.randint(0, 1))).results
        local = run_locally(root, view.code)
        rows = np.array([cells(local["x"][key]) for key in local["x"].GetKeys()])
        assert results.plots[0].contents == pytest.approx(cells(local["x"]["nominal"]))
        assert np.allclose(results.plots[0].band, [rows.min(axis=0), rows.max(axis=0)])
        assert results.plots[1].contents == cells(local["others: n"])
        assert [each.reference for each in results.plots] == [each.contents for each in start]
        assert view.cut_flow == results.cut_flow

    # An unsigned column is never below a negative number, and a float's threshold stays a float.
    rows = ask(view, values={0: 0.8, 1: -1}).results.cut_flow.rows
    assert [row.entries for row in rows[:3]] == [1200, 1200, np.sum((files.tag > 0.85) & (files.x > 30))]


def test_the_cut_flow_has_each_sample_with_its_weight_as_it_then_stands(root, cluster, files, tmp_path):
    samples = {"a": files.paths[:2], "=b": files.paths[2:]}
    spec = {name: {"trees": ["t"], "files": paths, "metadata": {"scale": 2.0}} for name, paths in samples.items()}
    (tmp_path / "spec.json").write_text(json.dumps({"samples": spec}))
    frame = cluster.FromSpec(tmp_path / "spec.json").DefinePerSample("scale", 'rdfsampleinfo_.GetD("scale")')
    frame = frame.Filter("n >= 2", "jets").Redefine("w", "w * scale").Filter("x > 40")
    view = hepdeck.explore(histogram := frame.Histo1D(("x", "", 4, 0, 100), "x", "w"))
    table = hepdeck.cut_flow(frame, weight="w")
    assert table == view.cut_flow
    assert not histogram.IsReady()

    index, stages = np.arange(1200), [(np.full(1200, True), 1), (files.n >= 2, 2), ((files.n >= 2) & (files.x > 40), 2)]
    for sample, own in {"a": index < 800, "=b": index >= 800}.items():
        rows = [row for row in table.rows if row.sample == sample]
        weights = [scale * files.w[own & passes] for passes, scale in stages]
        assert [row.cut for row in rows] == ["All events", "jets", "x > 40"]
        assert [row.entries for row in rows] == list(map(len, weights))
        assert [row.weighted for row in rows] == pytest.approx([each.sum() for each in weights])
        assert [row.error for row in rows] == pytest.approx([np.linalg.norm(each) for each in weights])
        assert rows[2].efficiency == pytest.approx(weights[2].sum() / weights[1].sum())
    assert ask(view, values={1: 60}).results.plots[0].contents == pytest.approx(
        cells(run_locally(root, view.code)["x"])
    )


def test_one_cut_moves_in_all_samples_and_its_n_minus_one_plot_keeps_the_others(cluster, files):
    def book(paths, *weight):
        frame = cluster.RDataFrame("t", paths).Filter("x > 20 && x < 70 && n >= 2").Redefine("x", "-x")
        return frame.Histo1D(("h", "", 6, 0, 6), "n", *weight)

    view = hepdeck.explore({"data": book(files.paths[:1]), "simulation": book(files.paths[1:], "w")})
    (cut,) = view._exploration.outline.cuts
    passes = (files.x > 20) & (files.x < 70) & (files.n >= 4)
    rows = ask(view, values={2: 4}).results.cut_flow.rows
    assert [(row.sample, row.entries) for row in rows[1::2]] == [
        ("data", passes[:400].sum()),
        ("simulation", passes[400:].sum()),
    ]
    assert rows[1].weighted is None

    data, simulation = ask(view, "n_minus_one", {2: 4}, cut=cut.id, threshold=0).n_minus_one
    edges = [-np.inf, *data.edges, np.inf]
    assert data.reference == list(np.histogram(files.x[:400][files.n[:400] >= 4], edges)[0])
    assert data.contents == list(np.histogram(files.x[:400][passes[:400]], edges)[0])
    assert sum(simulation.reference) == pytest.approx(files.w[400:][files.n[400:] >= 4].sum())
    assert sum(ask(view, "n_minus_one", cut=cut.id, threshold=None).n_minus_one[0].reference) == 400


def test_a_bin_lists_its_first_events_by_file_and_entry(cluster, files):
    view = hepdeck.explore(cluster.RDataFrame("t", files.paths).Filter("n >= 2").Histo1D(("h", "", 5, 0, 100), "x"))
    events = ask(view, "events", {0: 3}, plot=0, bin=2, columns=["tag", "x"]).events
    (found,) = np.nonzero((files.n >= 3) & (files.x >= 20) & (files.x < 40))
    assert events.count == len(found) > 100
    assert events.rows == [
        (files.paths[each // 400], each % 400, [str(files.tag[each]), str(files.x[each])]) for each in found[:100]
    ]
    assert "Did you mean 'tag'?" in ask(view, "events", plot=0, bin=2, columns=["tagg"]).failure


def test_events_keep_their_entries_past_a_skipped_file_and_in_a_range(root, cluster, files):
    spec = root.RDF.Experimental.RDatasetSpec()
    spec.AddSample(("sample", "t", files.paths))
    spec.WithGlobalRange((500, 1000))
    skipping = cluster.RDataFrame("t", [files.paths[0], "/gone.root", *files.paths[1:]], on_bad_file="skip")
    for frame, entries in [(cluster.RDataFrame(spec), range(500, 1000)), (skipping, range(1200))]:
        values = frame.Define("v", "ROOT::RVecD{-x, 0.1 * x}")
        view = hepdeck.explore(histogram := values.Histo1D(("h", "", 100, 0, 10), "v"))
        events = ask(view, "events", plot=0, bin=34, columns=None).events
        found = [each for each in entries if histogram.FindFixBin(0.1 * files.x[each]) == 34]
        assert [row[:2] for row in events.rows] == [(files.paths[each // 400], each % 400) for each in found]
        assert events.count == histogram.GetBinContent(34) > 0
    assert "leaves out 1 of 4 files" in view.cut_flow.notes[0]


def test_a_range_and_a_function_that_books_filters_stay_in_the_graph(root, cluster, files):
    root.gInterpreter.Declare(
        'ROOT::RDF::RNode explored_odd(ROOT::RDF::RNode frame) { return frame.Filter("n % 2 == 1"); }'
    )
    frame = root.explored_odd(root.RDF.AsRNode(cluster.RDataFrame("t", files.paths).Filter("x > 20").Range(50)))
    view = hepdeck.explore(frame.Histo1D(("h", "", 6, 0, 6), "n"))
    results = ask(view, values={0: 60}).results
    first = files.n[files.x > 60][:50]
    assert [(row.cut, row.entries) for row in results.cut_flow.rows] == [
        ("Range(0, 50, 1)", 50),
        ("explored_odd()", np.sum(first % 2)),
    ]
    assert results.plots[0].contents == cells(run_locally(root, view.code)["h"])


def test_a_filter_that_guards_an_index_cannot_be_switched_off_unnoticed(cluster, tmp_path):
    frame = cluster.RDataFrame("Events", str(dimuon_files(1, 300, directory=tmp_path)[0]))
    frame = frame.Define("w", "Muon_pt[1] / 10.0").Filter("nMuon == 2")
    view = hepdeck.explore(frame.Histo1D(("h", "", 5, 0, 100), "w", "w"))
    first, last = view.cut_flow.rows
    assert (first.weighted, last.weighted) == (None, pytest.approx(frame.Sum("w").GetValue()))
    assert "only the last row has a yield" in view.cut_flow.notes[0]

    answer = ask(view, off=[0])
    assert answer.results is None
    assert "Muon_pt" in answer.failure
    assert "guards an index" in answer.failure
    assert '# frame_1 = frame_1.Filter("nMuon == 2")' in answer.code


def test_the_starting_shape_follows_code_that_is_redefined(root, cluster, files):
    root.gInterpreter.Declare("double explored_shift = 0;")
    frame = cluster.RDataFrame("t", files.paths).Filter("x + explored_shift > 50")
    view = hepdeck.explore(frame.Histo1D(("h", "", 1, -1, 101), "x"))
    root.explored_shift = 10
    (plot,) = ask(view, values={0: 70}).results.plots
    assert (plot.contents[1], plot.reference[1]) == (np.sum(files.x > 60), np.sum(files.x > 40))


def test_what_cannot_be_explored_is_refused_by_name(root, cluster, files):
    frame = cluster.RDataFrame("t", files.paths)
    for given, cause in [
        ([], "Give 1 to 50 histograms"),
        (frame, "This is a dataframe"),
        (root.TH1D(), "without GetValue"),
        (frame.Histo2D(("h", "", 1, 0, 1, 1, 0, 1), "x", "n"), "not this Histo2D"),
        (frame.Histo1D("x"), "has a range"),
    ]:
        with pytest.raises(hepdeck.Error, match=cause):
            hepdeck.explore(given)
    with pytest.raises(hepdeck.Error, match="no column 'ww'"):
        hepdeck.cut_flow(frame, weight="ww")
