"""Calls that are written for local RDataFrame give its results, however the dataset is split. x runs from 0 to 299."""

import re
from ctypes import c_double
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import hepdeck

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]


@pytest.fixture
def both(root, cluster, tree_urls):
    """The same graph, locally and on the cluster."""
    heads = root.RDataFrame("t", tree_urls), cluster.RDataFrame("t", tree_urls, npartitions=6)
    columns = {"v": "ROOT::RVecD(x % 3, y)", "big": "(1LL << 53) + x", "odd": "x % 2 == 1", "s": "std::to_string(x)"}
    frames = [head.Filter("x >= 70", "late") for head in heads]
    for name, expression in columns.items():
        frames = [frame.Define(name, expression) for frame in frames]
    return frames


def described(histogram):
    axes = [histogram.GetXaxis(), histogram.GetYaxis()]
    contents = [histogram.GetBinContent(cell) for cell in range(histogram.GetNcells())]
    ranges = [(axis.GetTitle(), axis.GetNbins(), axis.GetXmin(), axis.GetXmax()) for axis in axes]
    return histogram.GetName(), histogram.GetTitle(), histogram.GetEntries(), contents, ranges


def test_histograms_without_a_range_and_with_a_histogram_as_their_model(root, cluster, both, capsys):
    model = root.TH1D("model", "title;x", 3, np.array([0.0, 100, 150, 400]))
    local, ours = (
        [
            frame.Histo1D("x"),
            frame.Histo1D("v", "z"),
            frame.Filter("x < 0").Histo1D("x"),
            frame.Histo2D(("h", "", 10, 0, 300, 10, 0, 0), "x", "y"),
            frame.Histo1D["int"](model, "x"),
        ]
        for frame in both
    )
    assert [described(each.GetPtr()) for each in ours] == [described(each.GetPtr()) for each in local]
    assert "Histo1D runs in one piece, in the kernel, on all values of v, z." in capsys.readouterr().err
    assert (both[1].GetNRuns(), both[1].GetNFiles(), cluster.last_run.chunks) == (1, 3, 6)
    with pytest.raises(hepdeck.Error, match="has no variations"):
        root.RDF.Experimental.VariationsFor(ours[0])


def test_take_and_cache_keep_the_order_and_are_reused(cluster, both):
    def taken(frame):
        types = {"x": "int", "odd": "bool", "s": "std::string", "rdfentry_": "ULong64_t"}
        results = [frame.Take[type_](column) for column, type_ in types.items()]
        vectors = frame.Take["ROOT::RVecD"]("v")
        return [list(map(str, each)) for each in results], [list(each) for each in vectors]

    assert taken(both[1]) == taken(both[0])
    assert list(both[1].Take[int]("x").GetValue()) == list(range(70, 300))
    assert cluster.last_run.reuse.from_results == 6
    cached = both[1].Cache("x|v")
    assert (sorted(map(str, cached.GetColumnNames())), cached.Range(2).Sum("x").GetValue()) == (["v", "x"], 141)


def test_actions_with_the_kernels_own_functions_and_objects(root, both):
    root.gInterpreter.Declare("""
        struct Mix { int operator()(int a, int b) const { return (a * 31 + b) % 1009; } };
        struct Visit { static inline std::vector<int> seen; void operator()(int x) const { seen.push_back(x); } };
        struct Throws { int operator()(int, int b) { if (b > 99) throw std::runtime_error("too big"); return b; } };
    """)
    model = root.TH1F("filled", "", 4, 0, 1)
    local, ours = (
        (
            frame.Reduce(root.Mix(), "x"),
            frame.Fill(model, ["y", "z"]),
            frame.Sum("x", c_double(10)),
        )
        for frame in both
    )
    failing = both[1].Reduce(root.Throws(), "x")
    for _ in range(2):
        with pytest.raises(hepdeck.Error, match="too big"):
            failing.GetValue()
    assert (ours[0].GetValue(), described(ours[1]), ours[2].GetValue()) == (
        local[0].GetValue(),
        described(local[1]),
        42445,
    )
    both[1].Foreach(root.Visit(), ["x"])
    assert list(root.Visit.seen) == list(range(70, 300))


def test_templates_decide_the_type_of_a_result(both):
    frame = both[1].Define("small", "short(x)").Define("u", "unsigned(x)").Define("f", "float(x)")
    columns = {
        "Long64_t": "big",
        "short": "small",
        "unsigned int": "u",
        "float": "f",
        "int": "x",
        "ULong64_t": "rdfentry_",
    }
    extremes = [(frame.Min[type_](column), frame.Max[type_](column)) for type_, column in columns.items()]
    sums = [frame.Sum[type_](column) for type_, column in columns.items() if type_ != "short"]
    assert [(low.GetValue(), high.GetValue()) for low, high in extremes] == [
        (2**53 + 70, 2**53 + 299),
        *[(70, 299)] * 5,
    ]
    assert [each.GetValue() for each in sums] == [230 * 2**53 + 42435, *[42435] * 4]


def test_a_report_is_iterable_and_filters_have_names(both):
    assert [(cut.GetName(), cut.GetPass()) for cut in both[1].Report()] == [("late", 230)]
    assert list(both[1].GetFilterNames()) == list(both[0].GetFilterNames())


def test_a_mistake_is_raised_at_booking_and_the_frame_stays_usable(root, both):
    with pytest.raises(hepdeck.Error, match="undeclared identifier 'xx'") as raised:
        both[1].Define("y2", "xx + 1")
    assert str(raised.value).count("error:") == 1
    with pytest.raises(hepdeck.Error, match="no column 'xx'"):
        both[1].Take["int"]("xx")
    with pytest.raises(hepdeck.Error, match="no model of a TH1D"):
        both[1].Histo1D(("h", 10), "x")
    assert both[1].Count().GetValue() == 230


def test_range_and_display_give_local_results_and_open_no_further_file(root, cluster, both, tree_urls, relay, tmp_path):
    def look(frame):
        ranged = frame.Range(5, 60, 2)
        written = ranged.Snapshot("t", str(tmp_path / "few.root"), ["x"])
        return ranged.AsNumpy(["x"])["x"].tolist(), written.Sum("x").GetValue(), frame.Display(["x", "v"], 3).AsString()

    assert look(both[1]) == look(both[0])
    frame = cluster.RDataFrame("t", [tree_urls[0], relay.url("absent.root")])
    assert list(frame.Range(3).Take["int"]("x")) == [0, 1, 2]
    assert "| 4 " in frame.Display("x").AsString()
    with pytest.raises(hepdeck.Error, match=r"absent\.root"):
        frame.Range(101).Count().GetValue()


def test_a_range_gives_dataframes_that_run_with_the_users_threads(root, cluster, tree_urls, tmp_path):
    root.EnableImplicitMT(2)
    try:
        few = cluster.RDataFrame("t", tree_urls).Range(4)
        frames = few.Cache(["x"]), few.Snapshot("t", tmp_path / "few.root", ["x"])
        assert [each.Sum("x").GetValue() for each in frames] == [6, 6]
    finally:
        root.DisableImplicitMT()


def test_what_has_run_in_the_kernel_keeps_no_file_open(root, cluster, write_file, relay, ntuple):
    """The server would go on serving the old version."""
    name = write_file(ntuple=ntuple)
    frame = cluster.RDataFrame("t", relay.url(name))
    few = frame.Filter("x >= 0", "all").Range(4)
    varied = few.Vary("x", "ROOT::RVecI{x + 1}", ["up"]).Histo1D(("h", "", 9, 0, 9), "x")
    kept = [few.Histo1D(("h", "", 9, 0, 9), "x"), few.Take["int"]("x"), few.Report(), few.Display("x")]
    arrays, variations = few.AsNumpy(["x"], lazy=True), root.RDF.Experimental.VariationsFor(varied)
    assert (kept[0].GetMean(), variations["x:up"].GetMean()) == (1.5, 2.5)
    cached, described = few.Cache(["x"]), few.Describe()
    assert "Range" in root.RDF.SaveGraph(few)
    interrupted = few.Sum("x")
    interrupted.proxied_node.replay = Mock(side_effect=KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        interrupted.GetValue()
    del interrupted
    with pytest.raises(hepdeck.Error, match="odd") as raised:
        few.Filter('if (x % 2) throw std::range_error("odd"); return true;').Count().GetValue()

    write_file(1000, ntuple=ntuple, name=name)

    assert (frame.Range(1).Sum("x").GetValue(), frame.Min("x").GetValue()) == (1000, 1000), raised
    assert list(kept[1]) == arrays.GetValue()["x"].tolist() == [0, 1, 2, 3]
    assert (kept[0].GetEntries(), kept[2]["all"].GetPass(), "| 3 " in kept[3].AsString()) == (4, 4, True)
    assert (cached.Sum("x").GetValue(), "x" in described.AsString()) == (6, True)


def test_a_long_range_runs_on_workers_and_reads_only_its_chunks(cluster, tree_urls, monkeypatch):
    monkeypatch.setattr("hepdeck_engine.rdf.kernel.proxies._LONGEST_IN_KERNEL", 10)
    frame = cluster.RDataFrame("t", tree_urls, npartitions=6)
    assert frame.Range(60, 140, 7).AsNumpy(["x"])["x"].tolist() == list(range(60, 140, 7))
    assert cluster.last_run.entries == 100
    few = frame.Range(4).Filter("x > 0", "few")
    assert (frame.Range(290, 0).Count().GetValue(), frame.Report()["few"].GetAll(), few.Count().GetValue()) == (
        10,
        4,
        3,
    )


def test_an_error_names_its_step_once_and_how_to_see_the_entry(cluster, tree_urls):
    frame = cluster.RDataFrame("t", tree_urls).Define("half", "x / 2.").Define("unused", "z")
    throwing = 'if (half == 60) throw std::range_error("no muon"); return y;'
    with pytest.raises(hepdeck.Error) as raised:
        frame.Define("mass", throwing).Sum("mass").GetValue()
    message, look = str(raised.value).split("To see that entry: ")
    assert f"of Define('mass') fails in entry 20 of {tree_urls[1]}: no muon" in message
    shown = eval(look.removesuffix(".Print()"), {"cluster": cluster}).AsString()
    assert ("| 120 " in shown, "| y " in shown, "| z " in shown) == (True, True, False)


def test_results_go_into_hist_mplhep_pandas_and_awkward(both):
    import awkward
    import hist
    import matplotlib.figure
    import mplhep
    import pandas

    local, ours = (frame.Histo1D(("h", "", 3, 0, 300), "x", "y") for frame in both)
    plane = hist.Hist(both[1].Histo2D(("h", "", 3, 0, 300, 2, 0, 2), "x", "z", "y"))
    assert plane.variances()[:, 0] == pytest.approx(local.variances())
    assert plane.values()[:, 0] == pytest.approx(local.values())
    (drawn,) = mplhep.histplot(ours, ax=matplotlib.figure.Figure().subplots())
    assert drawn.stairs.get_data().values == pytest.approx(local.values())
    assert pandas.DataFrame(both[1].AsNumpy(["x", "odd"])).sum().tolist() == [42435, 115]
    local, ours = (awkward.from_rdataframe(frame, ("x", "v")).tolist() for frame in both)
    assert ours == local


def test_every_public_method_works_or_is_refused_with_a_reason(root, cluster, tree_urls, tmp_path):
    """Each is called as on local RDataFrame, and must give what that gives."""
    root.gInterpreter.Declare("""namespace walk {
        struct Add { double operator()(double a, double b) const { return a + b; } };
        struct Each { static inline int n = 0; void operator()(int) const { ++n; } };
        struct EachSlot { void operator()(unsigned, int) const { ++Each::n; } };
        struct Slot { double operator()(unsigned slot, int x) const { return slot + x; } };
        struct Entry { double operator()(unsigned, ULong64_t entry, int x) const { return entry + x; } };
        struct Last : ROOT::Detail::RDF::RActionImpl<Last> { using Result_t = int;
          std::shared_ptr<int> last = std::make_shared<int>(); auto GetResultPtr() const { return last; }
          void Initialize() {} void InitTask(TTreeReader *, unsigned) {} void Exec(unsigned, int x) { *last = x; }
          void Finalize() {} std::string GetActionName() { return "Last"; } };
    }""")
    walk, axis, edges = root.walk, (2, 0, 300), ([2, 2], [0.0, 0.0], [300.0, 1.0])
    calls = {
        "Aggregate": lambda: (walk.Add(), walk.Add(), "y"),
        "Book": lambda: (root.std.move(walk.Last()), ["x"]),
        "Foreach": lambda: (walk.Each(), ["x"]),
        "ForeachSlot": lambda: (walk.EachSlot(), ["x"]),
        "Reduce": lambda: (walk.Add(), "y"),
        "Fill": lambda: (root.TH1D("", "", *axis), ["x"]),
        "DefineSlot": lambda: ("w", walk.Slot(), ["x"]),
        "DefineSlotEntry": lambda: ("w", walk.Entry(), ["x"]),
        "RedefineSlot": lambda: ("y", walk.Slot(), ["x"]),
        "RedefineSlotEntry": lambda: ("y", walk.Entry(), ["x"]),
        **dict.fromkeys(["Define", "DefinePerSample"], ("w", "2.")),
        **dict.fromkeys(["Max", "Mean", "Min", "Stats", "StdDev", "Sum", "Take", "GetColumnType", "HasColumn"], ("y",)),
        **dict.fromkeys(["FilterAvailable", "FilterMissing"], ("y",)),
        **dict.fromkeys(["AsNumpy", "Cache", "Display"], (["y"],)),
        "Alias": ("w", "y"), "DefaultValueFor": ("y", 1.0), "Filter": ("x > 9",), "Range": (7,),
        "Redefine": ("y", "2."), "Vary": ("y", "ROOT::RVecD{y}", ["up"]), "Snapshot": ("t", str(tmp_path / "out.root")),
        "Graph": ("x", "y"), "GraphAsymmErrors": tuple("xyzzzz"), "Hist": (2, (0.0, 300.0), "y"),
        "Histo1D": (("", "", *axis), "x"), "Histo2D": (("", "", *axis * 2), *"xy"),
        "Histo3D": (("", "", *axis * 3), *"xyz"),
        **dict.fromkeys(["HistoND", "HistoNSparseD"], (("", "", 2, *edges), ["x", "y"])),
        "Profile1D": (("", "", *axis), *"xy"), "Profile2D": (("", "", *axis * 2), *"xyz"),
    }  # fmt: skip
    templates = {"Take": "double"}

    def book(frame, name):
        given, method = calls.get(name, ()), getattr(frame, name)
        booked = (method[templates[name]] if name in templates else method)(*(given() if callable(given) else given))
        is_frame = name == "Snapshot" or "Define" in dir(booked)
        return booked.Sum("w" if booked.HasColumn("w") else "y") if is_frame else booked

    def plain(booked):
        value = booked.GetValue() if "GetValue" in dir(booked) else booked
        for way in ("GetEntries", "GetNEntries", "GetMean", "AsString"):
            if hasattr(value, way):
                return getattr(value, way)()
        if isinstance(value, dict):
            return value["y"].sum()
        return sorted(map(str, value)) if hasattr(value, "__iter__") else value

    local, ours = root.RDataFrame("t", tree_urls), cluster.RDataFrame("t", tree_urls)
    private = re.compile(r"_|operator|.*<|\w+Impl$|Call|Check|CreateAction|Sanity")  # which cppyy lists too
    names = [name for name in dir(local) if not private.match(name) and name not in ("GetNRuns", "GetVariations")]
    assert len(names) > 45
    at_once = ("AsNumpy", "Cache", "Foreach", "ForeachSlot", "Snapshot", "Display")
    for group in (set(names) - set(at_once), *([name] for name in at_once)):
        sides = [{name: book(frame, name) for name in sorted(group)} for frame in (local, ours)]
        for name in sorted(group):
            expected = plain(sides[0][name])
            assert plain(sides[1][name]) == (pytest.approx(expected) if isinstance(expected, float) else expected), name
    # One more than locally, since what follows the Range has run apart.
    assert (walk.Each.n, ours.GetNRuns(), ours.GetVariations().AsString()) == (1200, local.GetNRuns() + 1, "")
    assert re.search(rf"Event loops run +{ours.GetNRuns()}\n", ours.Describe().AsString())

    count, taken, refused = ours.Count(), ours.Take["int"]("x"), set()
    for name in (name for name in dir(local.Count()) if not private.match(name)):
        try:
            member = getattr(taken if name in ("begin", "end") else count, name)
            assert (member() if callable(member) else member) is not None
        except hepdeck.Error:
            refused.add(name)
    manual = (Path(__file__).parents[3] / "docs/user/analyses.md").read_text().partition("## What is refused")[2]
    assert refused == {"OnPartialResult", "OnPartialResultSlot"}
    assert all(f"`{name}`" in manual for name in refused)
