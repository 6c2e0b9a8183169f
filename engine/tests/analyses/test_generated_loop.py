"""The generated loop and RDataFrame's, against local RDataFrame and to the last bit.

HEPDECK_TEST_SEEDS asks for more random graphs, which then run with users' compiler flags.
"""

import os
import random

import numpy as np
import pytest

import hepdeck
from hepdeck_testbed.quick_root import QUICK_ROOT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]

SEEDS = os.environ.get("HEPDECK_TEST_SEEDS")
ENTRIES = 2500
TYPES = {"O": "bool", "b": "UChar_t", "B": "Char_t", "s": "UShort_t", "S": "short", "i": "UInt_t", "I": "int"}
TYPES |= {"l": "ULong64_t", "L": "Long64_t", "F": "float", "D": "double"}
WRITER = """
template <typename T> struct EveryType {
    T one, many[8];
    static constexpr int lowest = std::is_signed_v<T> ? -9 : 0;
    void Draw(TRandom &random) {
        for (T *value = &one; value == &one || value < many + 8; value = value == &one ? many : value + 1) {
            const double drawn = std::is_same_v<T, bool> ? random.Integer(2) : random.Uniform(lowest, 60);
            *value = std::is_floating_point_v<T> && random.Rndm() < 0.02 ? NAN : drawn;
        }
    }
};
void WriteLoopFile(const char *path, int entries) {
    TFile file(path, "RECREATE");
    TTree tree("t", "");
    TRandom3 random(5);
    int n;
    std::vector<float> vec;
    tree.Branch("n", &n), tree.Branch("vec", &vec);
    DECLARE
    tree.SetAutoFlush(700);
    for (int entry = 0; entry < entries; ++entry) {
        n = entry / 1100 == 1 ? 0 : random.Integer(5);
        vec.assign(n, random.Rndm());
        DRAW
        tree.Fill();
    }
    file.Write();
}"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, cluster):
    if not SEEDS:
        yield cluster
        return
    with pytest.MonkeyPatch.context() as patch:
        for name in QUICK_ROOT:
            patch.delenv(name)
        optimizing = hepdeck.start("local", name="optimizing", workers=1, cache=tmp_path_factory.mktemp("cache"))
    with optimizing:
        yield optimizing


@pytest.fixture(scope="module")
def paths(root, tmp_path_factory):
    declared = "".join(
        f'EveryType<{kind}> c{code}; tree.Branch("one_{code}", (void *)&c{code}.one, "one_{code}/{code}"); '
        f'tree.Branch("many_{code}", (void *)c{code}.many, "many_{code}[n]/{code}");'
        for code, kind in TYPES.items()
    )
    drawn = "".join(f"c{code}.Draw(random);" for code in TYPES)
    assert root.gInterpreter.Declare(WRITER.replace("DECLARE", declared).replace("DRAW", drawn))
    tree, ntuple = (str(tmp_path_factory.mktemp("loop") / name) for name in ("tree.root", "ntuple.root"))
    root.WriteLoopFile(tree, ENTRIES)
    options = root.RDF.RSnapshotOptions()
    options.fOutputFormat = root.RDF.ESnapshotOutputFormat.kRNTuple
    root.RDataFrame("t", tree).Snapshot("t", ntuple, "", options)
    return tree, ntuple


class RandomGraph:
    """Each node is a frame, with the names of its numbers and of its lists that have `n` elements."""

    def __init__(self, root, frame, seed, shift):
        """`shift` changes some thresholds, and nothing else."""
        self.root, self.chance, self.shift = root, random.Random(seed), shift
        codes = [*self.chance.sample(sorted(TYPES), 3), self.chance.choice("FD")]
        lists = [f"many_{code}" for code in codes] + ["vec"] * (self.chance.random() < 0.3)
        nodes = [(frame, [f"one_{code}" for code in codes], lists)]
        for number in range(self.chance.randint(5, 9)):
            nodes.append(self.transformed(*self.chance.choice(nodes[-2:]), f"c{number}"))
        self.results = [self.action(*self.chance.choice(nodes[-4:])) for _ in range(5)]
        self.report = nodes[-1][0].Filter("n >= 0", "last").Report()

    def threshold(self):
        value = self.chance.randint(1, 40) + self.shift * self.chance.choice([0, 0, -1, 5])
        return self.chance.choice(["{}", "{}.5", "{}.1f"]).format(value)

    def transformed(self, frame, numbers, lists, name):
        a, b = self.chance.choices(numbers, k=2)
        v, w = self.chance.choices(lists, k=2)
        index, limit = self.chance.randint(0, 2), self.threshold()
        match self.chance.choice(["cut", "cut", "guard", "number", "number", "list", "object", "vary", "alias"]):
            case "cut":
                cuts = [
                    f"{a} > {limit}",
                    f"!({a} < {limit}) || {b} != {b}",
                    f"Sum({v} > {limit}) > 0",
                    f"Any({v} < {limit})",
                ]
                cuts += [f"n > {index} && {v}[{index}] > {limit}", f"rdfentry_ % {index + 2} == 1"]
                return frame.Filter(self.chance.choice(cuts), self.chance.choice(["", name])), numbers, lists
            case "guard":
                # Defined above its guard, so that only laziness protects the index.
                guarded = frame.Define(name, f"{v}[{index}]").Filter(f"{w}.size() > {index}")
                return guarded, [*numbers, name], lists
            case "number":
                codes = [f"{a} * 0.3f + {b} / {limit}", f"sqrt(1. * {a}) - pow({b}, 2)", f"Sum({v}[{w} > {limit}], 0.)"]
                codes += [f"if ({v}.empty()) return -1.; return 1. * Max({v});", f"{a} < {limit}", f"{v}.size()", a]
                return frame.Define(name, self.chance.choice(codes)), [*numbers, name], lists
            case "list":
                codes = [f"{v} * {limit}", f"{v} + {w} + {a}", f"{v} > {limit}", f"Reverse({v})", v]
                return frame.Define(name, self.chance.choice(codes)), numbers, [*lists, name]
            case "object":
                made = frame.Define(f"{name}_p", f"ROOT::Math::PtEtaPhiMVector({a}, 0.5, {b}, {limit})")
                return made.Define(name, f"{name}_p.Px() + {name}_p.M()"), [*numbers, name], lists
            case "alias":
                return frame.Alias(name, a), [*numbers, name], lists
        frame = frame.Define(name, f"1. * {a}").Define(f"{name}_v", f"1. * {v}")
        if self.chance.random() < 0.5:
            frame = frame.Vary(name, f"ROOT::RVecD{{{name} * 0.5, {name} + {limit}}}", ["low", "high"])
        else:
            both = f"ROOT::RVec<ROOT::RVec<ROOT::RVecD>>{{{{{name}_v * 2}}, {{{name}_w - {limit}}}}}"
            frame = frame.Define(f"{name}_w", f"1. * {w}").Vary([f"{name}_v", f"{name}_w"], both, 1, f"{name}_both")
            lists = [*lists, f"{name}_w"]
        return frame, [*numbers, name, name], [*lists, f"{name}_v"]

    def action(self, frame, numbers, lists):
        kind = self.chance.choice(["Count", "Sum", "Min", "Max", "Histo1D", "Histo1D", "Histo2D", "Histo3D"])
        columns = [each for each in self.chance.choice([numbers, lists]) if not each.endswith("_B")]
        if not kind.startswith("Histo"):
            result = getattr(frame, kind)(*self.chance.choices(columns, k=kind != "Count"))
        else:
            dimensions = int(kind[-2])
            axis = self.chance.choice([(7, -0.1, 49.3), (10, 0, 50), (3, np.array([0, 1, 10.5, 40]))])
            weight = self.chance.choice([[], [self.chance.choice(columns)], [self.chance.choice(numbers)]])
            weight = [each for each in weight if not each.endswith("_B")]
            result = getattr(frame, kind)(
                ("h", "a;b", *axis * dimensions), *self.chance.choices(columns, k=dimensions), *weight
            )
        return result, self.root.RDF.Experimental.VariationsFor(result)

    def values(self):
        found = [{str(key): described(varied[key]) for key in varied.GetKeys()} for _, varied in self.results]
        found += [described(result.GetValue()) for result, _ in self.results]
        return [*found, [(str(cut.GetName()), cut.GetPass(), cut.GetAll()) for cut in self.report.GetValue()]]


def described(value):
    if not hasattr(value, "GetStats"):
        return type(value), value
    value.GetStats(sums := np.zeros(13))
    cells = [(value.GetBinContent(cell), value.GetBinError(cell)) for cell in range(value.GetNcells())]
    names = value.ClassName(), value.GetName(), value.GetTitle(), value.GetXaxis().GetTitle()
    return names, value.GetEntries(), value.GetSumw2N(), sums.tolist(), cells


@pytest.mark.parametrize("seed", range(int(SEEDS or 4)))
def test_a_random_graph_and_its_edits(root, cluster, paths, monkeypatch, seed):
    path = paths[seed % 2]
    for shift in (0, 1):
        expected = RandomGraph(root, root.RDataFrame("t", path), seed, shift).values()
        np.testing.assert_equal(RandomGraph(root, cluster.RDataFrame("t", path), seed, shift).values(), expected)
        assert cluster.last_run.loops.notes == ()
    assert cluster.last_run.reuse.from_results + cluster.last_run.reuse.from_skims == 1
    if SEEDS or seed == 0:
        monkeypatch.setenv("HEPDECK_GENERATED_LOOP", "off")
        np.testing.assert_equal(
            RandomGraph(root, cluster.RDataFrame("t", path, reuse=False), seed, 1).values(), expected
        )
        assert cluster.last_run.loops.rdataframe == 1


def test_every_type_is_read_as_root_reads_it(root, cluster, paths):
    def sums(frame):
        total = " + ".join(f"({place + 1} * one_{code} + Sum(1. * many_{code}))" for place, code in enumerate(TYPES))
        return described(frame.Define("all", total).Histo1D(("h", "", 50, -500, 4000), "all").GetValue())

    for path in paths:
        assert sums(cluster.RDataFrame("t", path)) == sums(root.RDataFrame("t", path))
        assert cluster.last_run.loops.generated == 1


def test_the_extremes_of_values_with_nans_do_not_depend_on_the_split(root, cluster, paths):
    def extremes(frame):
        results = [action(column) for action in (frame.Min, frame.Max) for column in ("one_D", "many_F")]
        return [each.GetValue() for each in results]

    np.testing.assert_equal(
        extremes(cluster.RDataFrame("t", paths[0], npartitions=4)), extremes(root.RDataFrame("t", paths[0]))
    )


def test_as_numpy_with_only_an_exclusion_gives_the_other_columns(cluster, origin, write_file):
    frame = cluster.RDataFrame("t", origin.url(write_file())).Filter("x < 10")
    assert sorted(frame.AsNumpy(exclude=["y"])) == ["x", "z"]


def test_a_histogram_of_labels_keeps_them(cluster, tree_urls):
    def by_label(frame):
        labelled = frame.Define("label", 'x < 150 ? (const char *)"low" : x % 2 ? "odd" : "even"')
        histogram = labelled.Histo2D(("h", "", 2, 0, 2, 1, 0, 1), "label", "y", "x").GetValue()
        cells = range(1, histogram.GetNbinsX() + 1)
        return {str(histogram.GetXaxis().GetBinLabel(cell)): histogram.GetBinContent(cell, 1) for cell in cells}

    found = by_label(cluster.RDataFrame("t", tree_urls))
    assert [found[label] for label in ("low", "odd", "even")] == [11175, 16875, 16800]


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_sample_has_the_name_that_root_gives_it(root, cluster, origin, write_file, ntuple, is_remote):
    name = write_file(ntuple=ntuple)
    path = origin.url(name) if is_remote else str(origin.directory / name)

    def digest(frame):
        code = "std::hash<std::string>()(rdfsampleinfo_.AsString()) % 1000003"
        return frame.DefinePerSample("name", code).Max("name").GetValue()

    assert digest(cluster.RDataFrame("t", path)) == digest(root.RDataFrame("t", path))
    assert cluster.last_run.loops.generated == 1


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("one_I + (getppid() < 0)", "getppid is not known to be pure"),
        ("std::get<(1)>(std::pair(2, one_I))", "The generated loop has failed"),
        ("many_I.push_back(1); return one_I;", "may change a column"),
    ],
)
def test_what_the_generated_loop_cannot_do_is_left_to_rdataframe(root, cluster, paths, code, why):
    def total(frame):
        return frame.Filter("one_D > 30").Define("value", code).Sum("value").GetValue()

    assert total(cluster.RDataFrame("t", paths[0])) == total(root.RDataFrame("t", paths[0]))
    assert why in cluster.last_run.loops.notes[0]


@pytest.mark.parametrize(("macro", "generated"), [("QUOTED_LENGTH", 1), ("quoted_length", 0)])
def test_a_macro_sees_a_number_as_it_is_written(root, cluster, paths, macro, generated):
    root.gInterpreter.Declare(f"#define {macro}(number) (sizeof #number - 1)")
    frame = cluster.RDataFrame("t", paths[0]).Define("value", f"not (1 > 2) * {macro} /* of */ (12.5)")
    assert (frame.Max("value").GetValue(), cluster.last_run.loops.generated) == (4, generated)


def test_a_define_without_a_value_is_refused_at_booking(root, cluster, paths):
    frame = cluster.RDataFrame("t", paths[0])
    with pytest.raises(hepdeck.Error, match="gives no value"):
        frame.Define("twice", "Map(many_I, [](int each) { return 2 * each; })")
    code = "int k = 0; /* ( */ for (char c : {'(', 'x'}) k += Sum(Map(many_I, [](int) { return 1; })); return k;"
    local = root.RDataFrame("t", paths[0])
    assert frame.Define("n2", code).Sum("n2").GetValue() == local.Define("n2", code).Sum("n2").GetValue() > 0
