"""Calls that are written for local RDataFrame give its results, however the dataset is split. x runs from 0 to 299."""

from ctypes import c_double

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


def test_what_cannot_travel_is_refused_at_booking_and_the_frame_stays_usable(root, both):
    root.gInterpreter.Declare("struct Twice { int operator()(int x) const { return 2 * x; } };")
    for function in (root.Twice(), lambda x: 2 * x):
        with pytest.raises(hepdeck.Error, match=r"cannot be sent to workers\. Give C"):
            both[1].Define("twice", function, ["x"])
    with pytest.raises(hepdeck.Error, match="no column 'xx'"):
        both[1].Take["int"]("xx")
    with pytest.raises(hepdeck.Error, match="no model of a TH1D"):
        both[1].Histo1D(("h", 10), "x")
    assert both[1].Count().GetValue() == 230
