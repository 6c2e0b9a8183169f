"""What the analysis of C++ finds in an expression, with no cluster."""

import pickle
import subprocess
import sys

import pytest

from hepdeck_engine.cpp.program import SourceCode
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.cpp.assumptions import Assumptions
from hepdeck_engine.kernel.cpp.reader_client import CppReader

pytestmark = pytest.mark.slow

COLUMNS = {
    "x": "Int_t",
    "y": "double",
    "v": "ROOT::VecOps::RVec<Float_t>",
    "ids": "ROOT::VecOps::RVec<Int_t>",
    "Muon.pt": "ROOT::VecOps::RVec<float>",
    "R_rdf_sizeof_v": "std::size_t",
    "p4": "ROOT::VecOps::RVec<ROOT::Math::PtEtaPhiMVector>",
}


@pytest.fixture(scope="module")
def analysis_of():
    # Another process makes the settings, since a test that has loaded ROOT cannot unload it.
    code = (
        "from hepdeck_engine.rdf.kernel.user_code.toolchain import compiler_settings; "
        "import os, pickle; os.write(1, pickle.dumps(compiler_settings()))"
    )
    reader = CppReader(pickle.loads(subprocess.check_output([sys.executable, "-c", code])))

    def make(header, code):
        expression = Expression.of(code, COLUMNS.get)
        return reader.analyse(
            SourceCode(("helpers.h",), files=(("helpers.h", header.encode()),)), (expression,)
        ), expression

    return make


def test_a_further_expression_adds_to_what_the_kernel_has(analysis_of):
    header = "int calls; int counted() { return ++calls; } float first(const ROOT::RVecF &v) { return v.front(); }"
    analysis, pure = analysis_of(header, "first(v) > 1")
    later, impure = analysis_of(header, "v[0] > counted()")
    assert later is analysis
    assert "calls" in analysis.info(impure, Assumptions()).refusal
    assert not analysis.info(pure, Assumptions()).refusal
    assert list(analysis.program.checked_expressions) == [impure]


@pytest.fixture(scope="module")
def info(analysis_of):
    def analyse(header, code, **assumed):
        analysis, expression = analysis_of(header, code)
        return analysis.info(expression, Assumptions(**{key: frozenset(names) for key, names in assumed.items()}))

    return analyse


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("", "x > 1 && Sum(v[v > 0.5 && abs(v) < 2]) > std::sqrt(y) + TMath::BesselJ0(y)"),
        ("", "auto w = v; w[0] = 1; std::sort(w.begin(), w.end()); for (auto &each : w) each *= 2; return w;"),
        ("", "Map(p4, [](auto &p) { return p.Pt() + abs(p.Eta()); })"),
        ("", "Sort(v, [&](float a, float b) { return a * y > b; })"),
        ("", "Construct<ROOT::Math::PtEtaPhiMVector>(v, v, v, v)"),
        ("", "InvariantMass(Take(v, Argsort(v)), v, v, v) + ROOT::Math::VectorUtil::DeltaR(p4[0], p4[1])"),
        ("", "Muon.pt.size() + #v + *std::max_element(v.begin(), v.end()) + std::accumulate(v.begin(), v.end(), 0.)"),
        ("", "TLorentzVector a, b; a.SetPtEtaPhiM(y, 0, 0, 1); b += a; return (a + b).M();"),
        ("", "{y * 0.9, y * 1.1}"),
        ("double f(double a) { return a > 0 ? INFINITY : NAN; }", "f(y) + HUGE_VAL"),
        ("", "std::mt19937 engine(x); return std::normal_distribution<double>()(engine);"),
        ("", "auto [low, high] = std::minmax(y, 1.); return TGraph(1, &y, &y).Eval(high - low);"),
        ("int f(int n) { return n < 2 ? 1 : n * f(n - 1); }", "f(x)"),
        ("template <class T> auto f(const T &all) { T out; for (auto e : all) out.push_back(e); return out; }", "f(v)"),
        ("void twice(ROOT::RVecF &w) { w *= 2; } auto f(ROOT::RVecF w) { twice(w); return w; }", "f(v)"),
        ("float f(ROOT::RVecF &w) { float sum = 0; for (auto &each : w) sum += each; return sum + w[0]; }", "f(v)"),
        ("struct J { float pt; J(float p) : pt(p) {} void scale() { pt *= 2; } };", "J j(y); j.scale(); return j.pt;"),
        ("const double range[2] = {0, 10}; enum Kind { kMu = 13 };", "x < range[1] && x != kMu"),
        ("auto f = [](double a) { return 2 * a; };", "f(y)"),
        ("double f(int i) { static const std::vector<double> t{1, 2}; return t.at(i); }", "f(x)"),
        ("double f(int i) { static vector<double> t; if (t.empty()) { t.push_back(1); } return t[i]; }", "f(x)"),
        (
            "double f(int i) { static double t[9]; static bool ok; if (!ok) { t[0] = 1; ok = true; } return t[i]; }",
            "f(x)",
        ),
        (
            "int f(int i) { static bool go = true; static int n; if (go) { n = 3; go = false; } return n + i; }",
            "f(x)",
        ),
        ("double f(int i) { const int n = 5; static std::vector<int> t(n, 1); return t[i]; }", "f(x)"),
        (
            "int f(int i) { static once_flag o; static map<int, int> t; call_once(o, [] { t[1] = 2; }); return t[i]; }",
            "f(x)",
        ),
        (
            """double f(double a) { static TH1D *h = nullptr; if (!h) { h = new TH1D("", "", 2, 0, 1); h->Fill(0.); }
            return h->GetBinContent(h->FindBin(a)); }""",
            "f(y)",
        ),
        ("int counter; int count() { return ++counter; } double f(double a) { return a; }", "f(y)"),
        ("Unknown u; double g() { return u.value(); } double f(double a) { return a; }", "f(y)"),
    ],
)
def test_pure_code_needs_no_vouching(info, header, code):
    found = info(header, code)
    assert (found.impure_reason, found.refusal, found.changed_columns, found.sent) == (None, None, frozenset(), ())


@pytest.mark.parametrize(
    ("header", "code", "reason"),
    [
        ("", "gRandom->Gaus()", "gRandom"),
        ("", "rand() % 2", "rand"),
        pytest.param("", "rand()" + " + y" * 1500, "rand", id="deep"),
        ("", "TRandom3(0).Rndm()", "TRandom3"),
        ("", "std::random_device()()", "random_device"),
        ("", "std::chrono::steady_clock::now().time_since_epoch().count()", "chrono"),
        ("", "std::cout << x; return true;", "cout"),
        ("", 'TGraph("points.txt").Eval(y)', "TGraph"),
        ("", "Gaus(0 * x) > 1", "Gaus is not known"),
        ("", "Map(v, [](auto a) { return a * gRandom->Rndm(); })", "gRandom"),
        ("", "Map(p4, [](auto p) { return p.GetRandom(); })", "GetRandom"),
        ("", "((double (*)(double))0x1234)(y)", "pointer of a number"),
        ("double Gaus(double mean) { return gRandom->Gaus(mean); }", "Gaus(0 * x) > 1", "gRandom"),
        ("double sqrt(ROOT::RVecF &w) { return rand(); }", "sqrt(v)", "rand"),
        ("double f(double);", "f(y)", "f is not known"),
        ('double f() { std::ifstream in("a"); double a; in >> a; return a; }', "f()", "ifstream"),
        ("double f(double a = gRandom->Rndm()); double f(double a) { return a; }", "f()", "gRandom"),
        ("double noise(float) { return rand(); }", "Map(v, noise)", "rand"),
        (
            "struct J { friend bool operator<(J, J) { return rand(); } };",
            "std::set<J> s; s.insert(J{}); return 1;",
            "rand",
        ),
        (
            "template <class T> struct J {}; template <class T> bool operator<(J<T>, J<T>) { return rand(); }",
            "J<int> a[2]; std::sort(a, a + 2); return 1;",
            "rand",
        ),
        ("struct J { int size() const { return rand(); } };", "std::size(J{})", "rand"),
        ("struct J { double r = rand(); };", "J{}.r", "rand"),
        ("struct J { J(float) { rand(); } };", "Construct<J>(v).size()", "rand"),
        ("template <class T> struct J { T r; J(T) : r(rand()) {} };", "Construct<J<float>>(v).size()", "rand"),
        (
            """struct B { virtual int f() const { return 1; } }; int g(const B &b) { return b.f(); }
            struct D : B { int f() const override { return rand(); } };""",
            "g(D())",
            "rand",
        ),
        (
            "bool operator<(const TVector2 &, const TVector2 &) { return rand(); }",
            "std::set<TVector2> s; s.insert(TVector2()); return 1;",
            "rand",
        ),
        ("Unknown u; double f() { return u.value(); }", "f()", "out of sight"),
        ("Unknown g(); double f() { return g().value(); }", "f()", "out of sight"),
    ],
)
def test_impure_code_is_found_through_all_that_is_called(info, header, code, reason):
    assert reason in (info(header, code).impure_reason or "")


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("", "v[0] = 1; return 1;"),
        ("", "v *= 2; return 1;"),
        ("", "for (auto &each : v) each++; return 1;"),
        ("", "std::sort(v.begin(), v.end()); return 1;"),
        ("", "std::ranges::sort(v); return 1;"),
        ("", "auto &w = x ? v : v; w.clear(); return 1;"),
        ("", "float *p = v.data(); *(p + 1) = 0; return 1;"),
        ("", "auto w = std::move(v); return w;"),
        ("", "std::for_each(v.begin(), v.end(), [](float &a) { a = 0; }); return 1;"),
        ("", "auto clear = [](auto &w) { w.clear(); }; clear(v); return 1;"),
        ("", "[&w = v] { w.clear(); }(); return 1;"),
        ("void zero(float &a) { a = 0; } int f(ROOT::RVecF &w) { zero(w.front()); return 1; }", "f(v)"),
        ("struct H { ROOT::RVecF &w; void go() { w.clear(); } };", "H{v}.go(); return 1;"),
        (
            "struct H { ROOT::RVecF *w; H(ROOT::RVecF &a) : w(&a) {} void go() { w->clear(); } };",
            "H h(v); h.go(); return 1;",
        ),
        ("int f(const ROOT::RVecF &w) { const_cast<ROOT::RVecF &>(w).clear(); return 1; }", "f(v)"),
        ("int f(ROOT::RVecF &);", "f(v)"),
    ],
)
def test_a_change_to_a_column_is_found(analysis_of, header, code):
    analysis, expression = analysis_of(header, code)
    changed = analysis.info(expression, Assumptions()).changed_columns
    assert [expression.columns[position].name for position in changed] == ["v"]


@pytest.mark.parametrize(
    ("header", "code", "names"),
    [
        ("double lumi = 1, other = 2; double f() { return lumi; }", "f() * y", ["lumi"]),
        ("namespace a { namespace { std::string era; } }", 'a::era == "B"', ["a::era"]),
        ("std::set<int> good;", "good.count(x) && good.find(x) != good.end()", ["good"]),
        ("TH1 *sf;", "sf->GetBinContent(sf->FindBin(y))", ["sf"]),
        (
            "TH2D sf; double at(TH1 *h, double a) { return h->GetBinContent(h->GetXaxis()->FindBin(a), 1); }",
            "at(&sf, y)",
            ["sf"],
        ),
        ("std::unique_ptr<TH1> sf;", "sf->Interpolate(y)", ["sf"]),
        ('const auto sf = new TH1D("", "", 1, 0, 1);', "sf->GetBinContent(1)", ["sf"]),
        (
            "std::map<int, std::vector<double>> t;",
            "auto it = t.find(x); ++it; auto &row = it->second; return row[0] + t[1][0];",
            ["t"],
        ),
        ("vector<double> t;", "auto c = t; c[0] = 1; std::copy(t.begin(), t.end(), c.begin()); return c;", ["t"]),
        ("vector<double> t;", "std::lower_bound(t.begin(), t.end(), y) - t.begin()", ["t"]),
        (
            "vector<TH1 *> all;",
            "auto some = all; some[0] = nullptr; for (auto *h : all) h->FindBin(y); return 1;",
            ["all"],
        ),
        ("struct C { double a; double get() { return a; } } cfg;", "cfg.get()", ["cfg"]),
        ("class C { static inline double a = 1; public: static double get() { return a; } };", "C::get()", ["C::a"]),
        ("double lumi; const double twice = 2 * lumi;", "twice", ["twice"]),
        ("double lumi; double f(double a = lumi) { return a; }", "f()", ["lumi"]),
        ("double lumi;\n#define WEIGHT (2 * lumi)", "WEIGHT", ["lumi"]),
        ("double &lumi() { static double value = 1; return value; }", "lumi()", ["lumi()"]),
        (
            "vector<int> t; void fill() { t.push_back(1); } int f(int i) { if (t.empty()) fill(); return t[i]; }",
            "f(x)",
            ["t"],
        ),
    ],
)
def test_the_globals_that_are_read_are_sent(info, header, code, names):
    found = info(header, code)
    assert ([each.name for each in found.sent], found.refusal, found.impure_reason) == (names, None, None)


@pytest.mark.parametrize(
    ("header", "code", "name"),
    [
        ("std::set<int> seen;", "seen.insert(x).second", "global seen"),
        ("std::map<int, int> seen;", "seen[x]++ == 0", "global seen"),
        ("int n; void bump(int *p) { ++*p; }", "bump(&n); return n;", "global n"),
        ("int n; int &get() { return n; }", "get() += x", "global n"),
        ("TH1 *h;", "h->Fill(y)", "global h"),
        ("std::shared_ptr<TH1> h;", "h->GetXaxis()->SetRange(1, x); return 1;", "global h"),
        ("vector<TH1 *> all;", "auto copy = all; copy[0]->Fill(y); return 1;", "global all"),
        ("vector<float> t;", "std::copy(v.begin(), v.end(), t.begin()); return 1;", "global t"),
        ("vector<float> t;", "std::copy(v.begin(), v.end(), std::back_inserter(t)); return 1;", "global t"),
        ("std::map<int, int> t;", "for (auto &[key, value] : t) value = x; return 1;", "global t"),
        ("struct C { mutable int n; int next() const { return n++; } }; const C c{};", "c.next()", "global c"),
        ("", "static int n = 0; return n++ < 10;", "static n"),
        ("bool f(int a) { thread_local std::set<int> seen; return seen.insert(a).second; }", "f(x)", "static seen"),
        ("int f(int a) { static const int first = a; return first; }", "f(x)", "static first"),
        ("int f(int a) { static vector<int> t; if (t.empty()) t.push_back(a); return t[0]; }", "f(x)", "static t"),
        ("bool f() { static bool done; if (!done) { done = true; return true; } return false; }", "f()", "static done"),
        ("bool f() { static bool done; bool was = done; if (!done) done = true; return was; }", "f()", "static done"),
        ("int f() { static int n; if (n < 5) n++; return n; }", "f()", "static n"),
        ("double f() { static TRandom3 rng(1); return rng.Rndm(); }", "f()", "static generator rng"),
        ("double f() { static std::mt19937 g; return std::normal_distribution<>()(g); }", "f()", "static generator g"),
        ("double &w(int i) { static double all[3]; return all[i]; }", "w(x)", "static all"),
    ],
)
def test_code_that_keeps_state_is_refused_by_name_unless_that_is_scratch(info, header, code, name):
    assert name in (info(header, code).refusal or "")
    assert info(header, code, scratch=[name.split()[-1]]).refusal is None


@pytest.mark.parametrize(
    ("header", "code", "names"),
    [
        ("TRandom3 rng(42);", "rng.Gaus()", ["rng"]),
        ("TRandom *rng = new TRandom2; std::vector<TRandom3> all(2);", "rng->Rndm() + all[0].Rndm()", ["all", "rng"]),
        ("std::mt19937 engine; std::normal_distribution<> normal;", "normal(engine)", ["engine", "normal"]),
    ],
)
def test_global_generators_are_found(info, header, code, names):
    found = info(header, code)
    assert (sorted(each.name for each in found.generators), found.refusal, found.sent) == (names, None, ())
    assert found.impure_reason


@pytest.mark.parametrize(
    "code",
    [
        "thread_local std::random_device seeds; thread_local std::mt19937 engine{seeds()}; return engine();",
        "static std::mt19937 engine(std::random_device{}()); static normal_distribution<> d; return d(engine);",
        "static TRandom3 rng(0); return rng.Rndm();",
    ],
)
def test_a_static_generator_that_is_seeded_at_random_runs_and_is_not_reused(info, code):
    found = info("", code)
    assert (found.refusal, found.latches_unseen) == (None, False)
    assert found.impure_reason


def test_scratch_that_workers_set_up_is_reused_only_if_vouched_for(info):
    header = "double *table; std::vector<int> buffer;"
    assert info(header, "buffer.assign(1, x); return buffer[0];", scratch=["buffer"]).impure_reason is None
    assert "table, which each worker sets up" in info(header, "table[x]", scratch=["table"]).impure_reason
    vouched = info(header, "table[x]", scratch=["table"], vouched=["table"])
    assert (vouched.impure_reason, vouched.relies_on_vouching) == (None, True)


LIBRARY = (
    "struct Set { double evaluate(double); }; extern Set *const corrections; namespace jes { double scale(double); }"
)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("jes::scale(y)", "jes::scale"),
        ("jes::scale(y)", "scale"),
        ("corrections->evaluate(y)", "evaluate"),
        ("corrections->evaluate(y)", "corrections"),
        ("corrections->evaluate(y)", "Set"),
        ("wrapper(y)", "wrapper"),
        ("unheard_of(y)", "unheard_of"),
    ],
)
def test_vouching_covers_what_cannot_be_seen(info, code, name):
    header = LIBRARY + "double wrapper(double a) { return jes::scale(a); }"
    assert info(header, code, vouched=["other"]).impure_reason
    found = info(header, code, vouched=[name])
    assert (found.impure_reason, found.relies_on_vouching) == (None, True)


HEADER = """
#define SCALE 2
using Real = float;
const double range[2] = {0, 10};
enum Flavour { kLight, kBottom = 5 };
struct Jet { Real pt = 1; Real twice() const { return 2 * pt; } Real thrice() const { return 3 * pt; } };
template <int N> constexpr int power() { return N * power<N - 1>(); }
template <> constexpr int power<0>() { return 1; }
inline double inner(double a, double b = 0.25) { return SCALE * a + b + range[1] + 1e-30; }
inline double unused(double a) { return a + 7; }
inline double outer(double a) { return Map(ROOT::RVecD{a}, [](double e) { return inner(e) - 4; })[0] + Jet{}.twice(); }
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("{0, 10}", "{0, 20}", True),
        ("SCALE 2", "SCALE 3", True),
        ("= float", "= double", True),
        ("kBottom = 5", "kBottom = 4", True),
        ("pt = 1", "pt = 2", True),
        ("2 * pt", "4 * pt", True),
        ("0.25", "0.5", True),
        ("1e-30", "1.0000000000000002e-30", True),
        ("- 4", "+ 4", True),
        ("{ return 1; }", "{ return 2; }", True),
        ("inline double unused", "inline double inner(float) { return 0; } inline double unused", False),
        ("a + 7", "a + 8", False),
        ("3 * pt", "5 * pt", False),
        ("#define", "// A comment.\n\n\nint added;\n#define", False),
        ("return SCALE * a", "return   SCALE*a /* why */", False),
    ],
)
def test_a_digest_covers_the_code_that_is_reached_and_no_other(info, old, new, matters):
    assert old in HEADER
    code = "outer(y) + power<3>() + kBottom"
    assert (info(HEADER, code).code != info(HEADER.replace(old, new), code).code) == matters


@pytest.mark.parametrize(
    ("code", "checked"),
    [
        ("v[1] > 0", "C(v)[1] > 0"),
        ("v[v > 0][ids[0]] // é", "C(C(v)[v > 0])[C(ids)[0]] // é"),
        ("/* é */ Muon.pt[0] + p4[0].Pt()", "/* é */ C(Muon.pt)[0] + C(p4)[0].Pt()"),
        ("Map(ids, [&](auto i) { return v[i]; })", "Map(ids, [&](auto i) { return C(v)[i]; })"),
        ("Max(v[v > 0]) + Min(Take(v, ids))", "Max(CNotEmpty(C(v)[v > 0]) ) + Min(CNotEmpty(CTake(v, ids)) )"),
        ("ROOT::VecOps::Take(v, {0, 1})", "CTake(v, {0, 1})"),
        ("int a[2] = {}; std::map<int, int> m; return a[0] + m[0] + (&v[0] - &v[x]) + Take(v, 2).size();", None),
    ],
)
def test_subscripts_of_collections_are_checked(analysis_of, code, checked):
    analysis, expression = analysis_of("", code)
    found = analysis.program.checked_expressions.get(expression)
    assert (found and found.replace(" ::hepdeck::Checked", "C")) == checked
