"""What the kernel has been given reaches the workers, and an edit counts at once."""

import json
import os
import subprocess

import numpy as np
import pytest

import hepdeck

pytestmark = pytest.mark.slow

SUM = 495_000
"""Of x."""


def total(frame, code, *columns):
    return frame.Define("value", code, *columns).Sum("value").GetValue()


def is_stored(cluster):
    return cluster.last_run.reuse.from_results == cluster.last_run.chunks


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory, which workers do not share."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_workers_get_what_the_graph_uses_and_repeat_no_initializer_that_opens_a_file(root, frame, space, here):
    with root.TFile("sf.root", "RECREATE") as file:
        histogram = root.TH1D("sf", "", 1, 0, 100)
        histogram.Fill(1, 3)
        file.Write()
    root.gInterpreter.ProcessLine(
        space(f"""auto $_in = TFile::Open("sf.root"); auto $_sf = $_in->Get<TH1D>("sf"); TH1 *const $_fixed = $_sf;
        std::ofstream $_log("{here}/log"); $_log << "kept" << std::flush;""")
    )
    root.gInterpreter.Declare(
        space("""#define $_TWO 2
        double $_weight(int $_log) { return $_TWO * $_sf->GetBinContent(1) + $_fixed->GetEntries() + 0 * $_log; }""")
    )
    assert total(frame, space("$_weight(x) * $_TWO")) == 140_000
    assert (here / "log").read_text() == "kept"


def test_an_edit_counts_on_workers_in_python_and_in_local_dataframes(root, cluster, frame, path, space):
    cpp = space.declare("double lumi = 1; float inner(int a) { return a; }")
    space.declare("const int base = 0; double outer(int a) { return base + lumi * inner(a); }")
    cpp.lumi = 2

    def everywhere(code):
        return total(frame, space(code)), total(root.RDataFrame("t", path), space(code)), cpp.outer(1)

    assert everywhere("$::outer(x)") == (2 * SUM, 2 * SUM, 2)
    space.declare("double lumi = 1; int added() { return 3; } double inner(int b) { return added() * b; }")
    assert everywhere("$::outer(x)") == (6 * SUM, 6 * SUM, 6)
    assert frame.Define("y", space("$::inner(x)")).GetColumnType("y") == "double"
    assert not root.gInterpreter.Declare(space("namespace $ { double inner(int b) { return mistyped; } }"))
    space.declare("double lumi = 5;")
    assert everywhere("$::outer(x)") == (15 * SUM, 15 * SUM, 15)
    cpp.lumi = 2
    space.declare("float inner(int a) { return a; }")
    assert everywhere("$::outer(x)") == (2 * SUM, 2 * SUM, 2)
    assert is_stored(cluster)


def test_an_edit_counts_in_formulas_and_in_a_trees_selections(root, path, space):
    chain = root.TChain("t")
    chain.Add(path)
    for limit in (10, 20):
        root.gInterpreter.Declare(space(f"double $_less(double a) {{ return a - {limit}; }}"))
        cut = space("$_less(x) < 0")
        with root.TFile(path) as file:
            counts = file["t"].GetEntries(cut), chain.GetEntries(cut), chain.Draw("x", root.TCut(cut), "goff")
        assert counts == (100 * limit,) * 3
        assert root.TF1("", space("$_less(x)"), 0, 1).Eval(0) == -limit


def test_a_prompt_that_runs_again_and_a_class_that_changes(root, frame, space, capsys):
    for factor in (2, 3):
        root.gInterpreter.Declare(
            space(f"""struct $_Scale {{ int by = {factor}; int of(int a) const; }};
            int $_Scale::of(int a) const {{ return by * a; }} $_Scale $_scale;""")
        )
        root.gInterpreter.ProcessLine(space(f"int $_more = 0; $_more += {factor};"))
        assert total(frame, space("$_scale.of(x) + $_more")) == factor * (SUM + 10_000)
        assert root.gInterpreter.Calc(space("$_more")) == getattr(root, space("$_more")) == factor

    getattr(root, space("$_scale")).by = 7
    root.gInterpreter.Declare(space("struct $_Scale { int by = 4; int of(int a) const; };"))
    with pytest.raises(hepdeck.Error, match=space(r"made the global $_scale anew")):
        total(frame, space("$_scale.of(x)"))
    assert total(frame, space("$_scale.of(x)")) == 4 * SUM


@pytest.mark.parametrize("how", ["include", "distribute", "ACLiC"])
def test_a_header_goes_with_its_own_includes_and_may_be_edited(root, frame, space, distributed, here, how):
    (here / space.name).mkdir()
    (inner := here / space("$/inner.h")).write_text(space("#pragma once\ninline int $_inner() { return 1; }"))
    outer = here / space("$.C" if how == "ACLiC" else "$.h")
    outer.write_text(space('#include "$/inner.h"\nint $_outer(int a) { return $_inner() * a; }'))
    if how == "distribute":
        distributed.DistributeHeaders(outer.name)
    else:
        root.gROOT.ProcessLine(f".L {outer.name}+" if how == "ACLiC" else f'#include "{outer.name}"')
    assert total(frame, space("$_outer(x)")) == SUM
    inner.write_text(space("#pragma once\ninline int $_added() { return 2; } inline int $_inner() { return 3; }"))
    assert total(frame, space("$_outer(x) * $_added()")) == 6 * SUM
    assert getattr(root, space("$_outer"))(1) == 3
    inner.write_text("mistyped")
    with pytest.raises(hepdeck.Error, match=r"inner\.h does not compile"):
        frame.Filter("x > 1")
    inner.unlink()


def test_a_function_object_is_booked_just_after_an_edit_of_a_header(frame, space, distributed, here):
    (header := here / space("$.h")).write_text(space("inline int $_limit() { return 5; }"))
    distributed.DistributeHeaders(header.name)
    cpp = space.declare("struct Odd { bool operator()(int a) const { return a % 2; } };")
    low = frame.Filter(space("x < $_limit()"))
    header.write_text(space("inline int $_limit() { return 10; }"))
    assert low.Filter(cpp.Odd(), ["x"]).Count().GetValue() == 500


def test_a_library_goes_with_the_one_that_it_needs(root, frame, space, here):
    (here / "a.cpp").write_text(space("int $_n = 7; int $_base() { return $_n; } void $_set() { ++$_n; }"))
    (here / "b.cpp").write_text(space("int $_base(); int $_seven() { return $_base(); }"))
    build = [os.environ["CXX"], "-shared", "-fPIC", "-o"]
    subprocess.run([*build, space("lib$_z.so"), "a.cpp", space("-Wl,-soname,lib$_z.so")], check=True)
    subprocess.run([*build, space("lib$.so"), "b.cpp", "-L.", space("-l$_z"), f"-Wl,-rpath,{here}"], check=True)
    root.gSystem.Load(space("./lib$.so"))
    root.gInterpreter.Declare(space("int $_seven(); void $_set();"))
    assert getattr(root, space("$_seven"))() == 7
    assert total(frame, space("$_seven()")) == 70_000
    getattr(root, space("$_set"))()
    with pytest.raises(hepdeck.Error, match=r"changed the variables of .*_z\.so"):
        total(frame, space("$_seven()"))
    hepdeck.scratch(space("lib$_z"))
    assert total(frame, space("$_seven()")) == 70_000
    for library in here.glob("*.so"):
        library.unlink()


@pytest.mark.parametrize("kind", ["installed", "with a dictionary", "stripped", "loaded unseen"])
def test_a_library_that_the_kernel_has_set_up_is_refused(root, frame, space, here, kind):
    (folder := here / ("site-packages" if kind == "installed" else "own")).mkdir()
    (folder / "a.h").write_text(
        space('#pragma once\n#include "Rtypes.h"\nstruct $ { static int get(); static void set(); ClassDefNV($, 1) };')
    )
    (folder / "LinkDef.h").write_text(space("#pragma link C++ class $+;\n"))
    (folder / "a.cpp").write_text(
        space('#include "a.h"\nstatic int n = 7; int $::get() { return n; } void $::set() { ++n; }')
    )
    library = folder / space("lib$.so")
    build = f"""rootcling -f dict.cpp -s {library} {folder}/a.h LinkDef.h
        $CXX -shared -fPIC $(root-config --cflags) a.cpp dict.cpp -o {library} {"-s" * (kind == "stripped")}"""
    subprocess.run(["sh", "-ec", build], cwd=folder, check=True)
    if kind == "loaded unseen":  # as ROOT loads a library that a rootmap file names
        root.gInterpreter.Declare(
            space(f'namespace $_loader {{ int load() {{ return gSystem->Load("{library}"); }} }}')
        )
        getattr(root, space("$_loader")).load()
    else:
        root.gSystem.Load(str(library))
    root.gInterpreter.Declare(f'#include "{folder}/a.h"')
    assert getattr(root, space.name).Class().GetName() == space.name
    if kind != "loaded unseen":
        assert total(frame, space("$::get()")) == 70_000
    getattr(root, space.name).set()
    if kind == "with a dictionary":
        hepdeck.initialize(int)  # which does not set the library up
    with pytest.raises(hepdeck.Error, match="changed the variables of"):
        total(frame, space("$::get()"))
    if kind != "installed":
        library.unlink()


def test_python_functions_run_on_workers_and_are_reused_by_what_they_compute(root, cluster, frame, space):
    def declare(factor):
        @root.Numba.Declare(["RVecF"], "double", name=space.name)
        def scaled(values):
            return factor * len(values)

    for factor in (1, 2, 1):
        declare(factor)
        assert total(frame, space("Numba::$(v)")) == factor * 20_001
    assert is_stored(cluster)
    assert total(frame.Filter(lambda x: x < 10), lambda a: 2 * a, ["x"]) == 9000
    with pytest.raises(hepdeck.Error, match="Numba must be able to compile it"):
        frame.Define("y", lambda x: json.dumps(x))  # noqa: PLW0108


def test_functions_and_function_objects_as_arguments(root, cluster, frame, space):
    cpp = space.declare("""
        int twice(int a) { return 2 * a; } bool low(int a) { return a < 10; }
        class Scale { std::string name; double by; public: Scale(double b) : name("n"), by(b) {}
          double operator()(int a) const { return by * a * name.size(); } };
        struct Entry { double operator()(unsigned slot, ULong64_t entry) const { return slot + entry; } };
        struct Counts { int n = 0; int operator()() { return ++n; } };""")
    assert total(frame.Filter(cpp.low, ["x"], "low"), cpp.twice, ["x"]) == 9000
    assert [total(frame, cpp.Scale(by), ["x"]) for by in (2, 3, 2)] == [2 * SUM, 3 * SUM, 2 * SUM]
    assert is_stored(cluster)
    assert frame.DefineSlotEntry("e", cpp.Entry()).Max("e").GetValue() == 9999
    with pytest.raises(hepdeck.Error, match="Counts, which cannot run on a cluster: it changes itself"):
        frame.Define("n2", cpp.Counts())
    with pytest.raises(hepdeck.Error, match="cannot run on a cluster: it cannot be sent"):
        frame.Define("y", root.std.function["int(int)"](cpp.twice), ["x"])


def test_functions_that_take_and_return_a_node(root, cluster, frame, space, capsys):
    cpp = space.declare("""using ROOT::RDF::RNode; double by = 1; double scaled(int a) { return by * a; }
        RNode with_column(RNode node, std::string name) {
          return node.Filter([](int x) { return x < 10; }, {"x"}, "low").Define(name, "$::scaled(x)"); }
        void cut(RNode &node, int low) { node = node.Filter("x >= " + std::to_string(low)); }
        RNode first(RNode node) { return node.Range(3); }""")
    cpp.by = 2
    node = cpp.with_column(root.RDF.AsRNode(frame), "y")
    cpp.cut(node, 9)
    report = frame.Report()
    assert (node.Sum("y").GetValue(), cluster.last_run.chunks, report["low"].GetPass()) == (1800, 4, 1000)
    assert not capsys.readouterr().err
    assert cpp.first(node).Sum("y").GetValue() == 54
    assert "runs in one piece" in capsys.readouterr().err


def test_initializations_add_up_and_their_named_files_go_with_them(root, cluster, frame, space, distributed, here):
    def declare(name, file):
        import ROOT

        with open(file) as text:  # noqa: PTH123
            ROOT.gInterpreter.Declare(f'int {name}() {{ return atoi(gSystem->BaseName("{text.read()}")); }}')

    (here / "data").mkdir()
    hepdeck.pure(space("$_a"), space("$_b"))
    for a in (2, 3, 2):
        for name, value in (("a", a), ("b", 10)):
            (here / "data" / name).write_text(str(value))
            hepdeck.initialize(declare, space(f"$_{name}"), f"data/{name}", reads=f"data/{name}")
        assert total(frame, space("$_a() + $_b()")) == (a + 10) * 10_000
    assert is_stored(cluster)


def test_a_correctionlib_set_is_loaded_by_workers_and_keyed_by_its_content(root, cluster, frame, space, here):
    import correctionlib

    correctionlib.register_pyroot_binding()

    def write(high):
        data = {
            "nodetype": "binning",
            "input": "x",
            "edges": [0.0, 50.0, 100.0],
            "content": [1.0, float(high)],
            "flow": "clamp",
        }
        real = {"name": "x", "type": "real"}
        correction = {"name": "sf", "version": 1, "inputs": [real], "output": real, "data": data}
        (here / "sf.json").write_text(json.dumps({"schema_version": 2, "corrections": [correction]}))

    for high in (2, 3, 2):
        write(high)
        space.declare('auto set = correction::CorrectionSet::from_file("sf.json"); auto sf = set->at("sf");')
        assert total(frame, space("$::sf->evaluate({double(x)})")) == 5000 * (1 + high)
    assert is_stored(cluster)
    write(4.5)
    with pytest.raises(hepdeck.Error, match=r"sf\.json has changed or gone since"):
        total(frame, space("$::sf->evaluate({double(x)})"))


def test_xgboost_and_onnx_models_give_their_own_libraries_scores(root, cluster, frame, space, here):
    import onnx.parser
    import xgboost

    features = np.array([[x, n] for x in range(100) for n in (1, 2, 3)], np.float32)
    trees = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(features, features[:, 0] > 20 * features[:, 1])
    root.TMVA.Experimental.SaveXGBoost(trees, "model", "model.root", num_inputs=2)
    compute = root.TMVA.Experimental.Compute[2, "float"](model := root.TMVA.Experimental.RBDT("model", "model.root"))
    floats = frame.Define("a", "float(x)").Define("b", "float(n)")
    for _ in range(2):
        found = floats.Define("s", compute, ["a", "b"]).Define("score", "s[0]").AsNumpy(["a", "b", "score"])
    assert found["score"] == pytest.approx(trees.predict_proba(np.c_[found["a"], found["b"]])[:, 1], rel=1e-4)
    assert is_stored(cluster)
    del model

    for weight in (2, 3, 2):
        text = f"""<ir_version: 8, opset_import: ["": 17]> linear (float[N, 2] given) => (float[N, 1] score)
            <float[2, 1] weights = {{{weight}, 1}}> {{ score = MatMul(given, weights) }}"""
        onnx.save(onnx.parser.parse_model(text), "model.onnx")
        hepdeck.onnx_model(space.name, "model.onnx")
        assert total(frame, space("$(x, n)[0]")) == weight * SUM + 20_001
    assert is_stored(cluster)
    with pytest.raises(hepdeck.Error, match=r"(?s)entry \d+ of .* is given 1 numbers"):
        total(frame, space("$(x)[0]"))
