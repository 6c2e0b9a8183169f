"""Workers compute with the kernel's C++ as it is now, or the run says why they cannot."""

import re

import pytest

import hepdeck

pytestmark = pytest.mark.slow


def total(frame, code):
    return frame.Define("value", code).Sum("value").GetValue()


def is_stored(cluster):
    return cluster.last_run.reuse.from_results == cluster.last_run.chunks


def test_a_number_that_python_has_set_reaches_workers_and_keys(cluster, frame, space):
    cpp = space.declare("double lumi = 1, other = 0; double weight() { return lumi; }")
    assert total(frame, space("$::weight()")) == 10_000
    cpp.lumi = 59.7
    assert total(frame, space("$::weight()")) == pytest.approx(597_000)
    assert space("The value of $::lumi has changed since the last run.") in cluster.last_run.reuse.notes
    cpp.lumi, cpp.other = 1, 5
    assert total(frame, space("$::weight()")) == 10_000
    assert is_stored(cluster)


def test_a_reference_and_its_target_stay_in_step(cluster, path, space):
    cpp = space.declare("double cut = 1; double &alias = cut;")
    for name, value in (("cut", 1), ("alias", 2), ("cut", 1)):
        cpp.cut = value
        assert total(cluster.RDataFrame("t", path, reuse=False), space(f"$::{name}")) == 10_000 * value


def test_globals_of_all_common_kinds_have_the_kernels_values(root, cluster, frame, path, space):
    cpp = space.declare("""
        std::set<int> good; TH1 *sf = nullptr; TH2D plane("", "", 1, 0, 1, 1, 0, 1); std::string era; TString tag;
        const auto pileup = new TH1D("", "", 4, 0, 100); std::shared_ptr<TGraph> graph; const char *text = "";
        std::map<std::string, std::vector<std::pair<int, float>>> table; std::unordered_map<int, bool> flags;
        float bins[2][2]; std::array<int, 2> pair; ROOT::RVecD edges; std::vector<bool> mask; std::optional<int> cut;
        ROOT::Math::PtEtaPhiMVector beam; enum class Mode { kA, kB } mode; TF1 *formula; std::vector<TH1D *> all;
        struct Bin { double low; std::string name; };
        class Config { std::vector<Bin> bins; static inline int year = 0; public:
          void add(double low) { bins.push_back({low, "b"}); year = 18; }
          double get() const { return bins.at(0).low + bins[0].name.size() + year; } } config;
        double &scale() { static double value = 1; return value; }
        void set() { text = "abc"; table["a"] = {{1, 2.5}}; flags[3] = true; bins[1][0] = 4; pair = {5, 6};
          mask = {false, true}; cut = 7; mode = Mode::kB; scale() = 8; graph = std::make_shared<TGraph>();
          graph->AddPoint(0, 0); graph->AddPoint(100, 9); formula = new TF1("", "[0] * x", 0, 1);
          formula->SetParameter(0, 3); all = {pileup}; beam.SetPt(11); plane.Fill(0.5, 0.5, 12); tag = "ab"; }
    """)
    histogram = root.TH1D("", "", 2, 0, 100)
    histogram.Fill(10, 0.5), histogram.Fill(70, 3)
    cpp.sf, cpp.era, cpp.edges = histogram, "2018B", root.RVecD([1, 2])
    cpp.good.insert(7), cpp.good.insert(8), cpp.pileup.Fill(30, 2), cpp.config.add(4), cpp.set()
    codes = """good.count(x); sf->GetBinContent(sf->FindBin(x)); plane.GetBinContent(1, 1); int(era == "2018B");
        pileup->GetBinContent(pileup->FindBin(x)); graph->Eval(x); strlen(text); table.at("a")[0].second; tag.Length();
        flags.count(x); bins[1][0] + $::pair[1] + edges[1] + mask[1] + *cut; beam.Pt(); int(mode); formula->Eval(x);
        all[0]->Integral(); config.get(); scale()"""

    def totals(frame):
        sums = [
            frame.Define("y", space(f"using namespace $; return 1. * ({each});")).Sum("y") for each in codes.split(";")
        ]
        return [each.GetValue() for each in sums]

    found = totals(frame)
    assert all(found)
    assert found == pytest.approx(totals(root.RDataFrame("t", path)))
    histogram.Fill(10, 1)
    cpp.good.erase(7)
    assert totals(frame) == pytest.approx(totals(root.RDataFrame("t", path))) != found


@pytest.mark.parametrize(
    ("declaration", "code"),
    [
        ("std::function<double(double)> it = [](double a) { return a; };", "it(x)"),
        ("double one = 1; auto it = [factor = one](double a) { return factor * a; };", "it(x)"),
        ("template <class T> T it = 0;", "it<double>"),
        ("double *it = new double[100]();", "it[x]"),
        ('TF1 *it = new TF1("", [](double *a, double *) { return *a; }, 0, 1, 0);', "it->Eval(x)"),
    ],
)
def test_a_global_that_cannot_be_sent_is_named(frame, space, declaration, code):
    space.declare(declaration)
    with pytest.raises(hepdeck.Error, match=space("The global $::it cannot be sent")):
        total(frame, space(f"$::{code}"))
    hepdeck.scratch(space("$::it"))
    assert total(frame, space(f"$::{code}")) in (0, 495_000)


def test_a_static_table_follows_the_global_that_fills_it(cluster, frame, space):
    cpp = space.declare("""double step = 1;
        double at(int i) { static std::vector<double> t;
          if (t.empty()) { for (int k = 0; k < 100; ++k) t.push_back(k * step); }
          return t[i]; }""")
    for step in (1, 2, 1):
        cpp.step = step
        assert total(frame, space("$::at(x)")) == 495_000 * step
    assert is_stored(cluster)


@pytest.mark.parametrize(
    ("declaration", "code", "message"),
    [
        ("std::set<int> seen;", "$::seen.insert(x).second", "changes the global $::seen"),
        (
            "bool first(int a) { static std::set<int> seen; return seen.insert(a).second; }",
            "$::first(x)",
            "static seen",
        ),
        (
            "std::map<int, int> seen;",
            "auto k = $::seen.size(); $::seen[x]; return $::seen.size() > k;",
            "global $::seen",
        ),
    ],
)
def test_removing_duplicates_with_a_set_is_refused_by_its_name(frame, space, declaration, code, message):
    space.declare(declaration)
    refused = frame.Filter(space(code)).Count()
    with pytest.raises(hepdeck.Error, match=re.escape(space(message))):
        refused.GetValue()
    assert frame.Count().GetValue() == 10_000


def test_scratch_space_may_be_written(cluster, frame, space):
    space.declare("std::vector<int> buffer; int twice(int a) { buffer.assign(2, a); return buffer[0] + buffer[1]; }")
    hepdeck.scratch(space("$::buffer"))
    assert [total(frame, space("$::twice(x)")) for _ in range(2)] == [990_000] * 2
    assert is_stored(cluster)


@pytest.mark.parametrize(
    ("declaration", "draw", "seed"),
    [
        ("", "gRandom->Gaus()", "gRandom->SetSeed(7)"),
        ("TRandom3 rng(42);", "rng.Gaus()", "rng.SetSeed(7)"),
        ("std::vector<TRandom3> rngs(1);", "rngs[0].Gaus()", "rngs[0].SetSeed(7)"),
        ("std::mt19937 engine; std::normal_distribution<> normal;", "normal(engine)", "engine.seed(7)"),
        ("", "drand48()", "gRandom->SetSeed(7)"),
    ],
)
def test_random_numbers_are_distinct_and_repeat_with_the_seed(frame, space, declaration, draw, seed):
    cpp = space.declare(f"{declaration} double draw() {{ return {draw}; }} void seed() {{ {seed}; }}")

    def drawn():
        return frame.Define("r", space("$::draw()")).AsNumpy(["r"])["r"].tolist()

    cpp.seed()
    first, second = drawn(), drawn()
    assert len({*first, *second}) >= 19_990
    cpp.seed()
    assert drawn() == first


def test_a_random_cut_that_the_initialization_declares_is_not_made_twice(root, cluster, frame, distributed):
    def declare():
        import ROOT

        ROOT.gInterpreter.Declare("double Gaus(double mean) { return gRandom->Gaus(mean); }")

    distributed.initialize(declare)
    for bins in (10, 20, 30):
        passed = frame.Filter("Gaus(0 * x) > 1").Histo1D(("h", "", bins, 0, 100), "x").GetEntries()
        assert 1400 < passed < 1780
    assert any("gRandom gives random numbers" in note for note in cluster.last_run.reuse.notes)


@pytest.mark.parametrize(
    "declaration",
    [
        "double sf; void load(const char *path) { std::ifstream(path) >> sf; } double get() { return sf; }",
        "void load(const char *) {} double get() { static double a = (std::ifstream(PATH) >> a, a); return a; }",
        """void load(const char *p) { string a; std::ifstream(p) >> a; setenv("SF", a.c_str(), 1); }
        double get() { return atof(getenv("SF")); }""",
    ],
    ids=["global", "static", "unseen"],
)
def test_an_initialization_that_is_called_again_reads_its_file_again(frame, space, distributed, tmp_path, declaration):
    table = tmp_path / "sf.txt"
    code = space(f"#ifndef $_\n#define $_\nnamespace $ {{ {declaration} }}\n#endif").replace("PATH", f'"{table}"')

    def load(path, name=space.name):
        import ROOT

        ROOT.gInterpreter.Declare(code)
        getattr(ROOT, name).load(path)

    for factor in (2, 3):
        table.write_text(str(factor))
        distributed.initialize(load, str(table))
        assert total(frame, space("$::get()")) == 10_000 * factor


def test_an_initialization_may_declare_a_global_anew(frame, space, distributed):
    def declare(code):
        import ROOT

        ROOT.gInterpreter.Declare(code)

    for factor in (2, 3):
        distributed.initialize(declare, space(f"double $_factor = {factor};"))
        assert total(frame, space("$_factor")) == 10_000 * factor


def test_edits_of_a_header_count_where_they_are_reached(cluster, frame, space, distributed, tmp_path):
    header = tmp_path / f"{space.name}.h"

    def count(high=10, cut=0, unused=1):
        header.write_text(
            space(f"""#pragma once
            namespace $ {{ const double Range[2] = {{0, {high}}}; double cut = {cut};
            int unused() {{ return {unused}; }} }}""")
        )
        distributed.DistributeHeaders(str(header))
        return frame.Filter(space("x < $::Range[1] && x >= $::cut")).Count().GetValue()

    assert count() == 1000
    assert count(high=20) == 2000
    assert space("The code of $::Range has changed since the last run.") in cluster.last_run.reuse.notes
    assert count(high=20, unused=2) == 2000
    assert is_stored(cluster)
    assert count(high=20, cut=5) == 1500
    space.declare("").cut = 15
    assert count(high=20, cut=5) == 500


def test_an_edit_of_a_header_that_is_only_included_counts(frame, space, distributed, tmp_path):
    header = tmp_path / "included.h"
    for high in (10, 20):
        header.write_text(space(f"inline bool $_low(int a) {{ return a < {high}; }}"))
        distributed.DistributeCppCode(f'#include "{header}"')
        assert frame.Filter(space("$_low(x)")).Count().GetValue() == 100 * high


@pytest.mark.parametrize(
    ("code", "entry", "advice"),
    [
        ("v[1] > 0.9", 2, 'Filter("v.size() > 1")'),
        ("v[v > 0.5][0] > 0.9", 2, "size"),
        ("Sum(Take(v, {0, 2})) > 1", 1, "size"),
        ("$::second(v) > 0.9", 2, "size"),
        ("$::last(p4).Pt() > 1", 0, "size"),
        ("Max(v[v > 0.5]) > 0.9", 2, "size"),
        ("v.at(1) > 0.9", 2, "size is 1"),
    ],
)
def test_an_index_past_the_end_names_expression_file_and_entry(cluster, path, space, code, entry, advice):
    space.declare("""float second(const ROOT::RVecF &all) { return all[1]; }
        template <class T> auto last(const T &all) { return all[all.size()]; }""")
    frame = cluster.RDataFrame("t", path).Define(
        "p4", "ROOT::VecOps::Construct<ROOT::Math::PtEtaPhiMVector>(v, v, v, v)"
    )
    with pytest.raises(hepdeck.Error) as raised:
        frame.Filter(space(code)).Count().GetValue()
    for part in (f'The expression "{space(code)}"', f"entry {entry} of {path}", advice):
        assert part in str(raised.value)


def test_an_index_that_a_filter_guards_is_no_error(root, frame, path):
    def count(frame):
        return frame.Define("second", "v[1]").Filter("n > 1").Filter("second > 0.5 || (n > 2 && v[2] > 0.5)").Count()

    assert count(frame).GetValue() == count(root.RDataFrame("t", path)).GetValue()
