import array
import gzip
import json
import os
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uproot

import hepdeck
from hepdeck_backends.state import run_store
from hepdeck_engine.kernel import recording
from hepdeck_engine.provenance import store
from hepdeck_server.lab.history.comparison import compare
from hepdeck_server.lab.history.handlers import exported
from hepdeck_testbed.waiting import until

TOKEN = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbGljZSJ9.c2lnbmF0dXJl"
OFFSET = 0.25


def recorded(cluster):
    run = cluster.last_run
    until(lambda: store.read(run))
    return run


def differences(comparison):
    return {
        (section.title, change.name, change.kind): [line.sign + line.text for line in change.lines if line.sign != " "]
        for section in comparison.sections
        for change in section.changes
    }


def run_script(run, folder):
    """Run the exported script as a colleague would: in another folder, with another home."""
    script = exported(run.id)
    (folder / script.name).write_text(script.text)
    environment = os.environ | {"HEPDECK_HOME": str(folder / "home")}
    ended = subprocess.run(
        [sys.executable, script.name], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    return script.text, ended, folder / script.name.replace(".py", ".root")


@pytest.fixture
def name():
    """A C++ name of the test's own, since Cling forgets nothing."""
    return f"n{uuid.uuid4().hex[:8]}"


def test_a_comparison_names_the_cut_the_function_the_value_and_the_files_that_changed(
    cluster, root, write_file, origin, name
):
    kept, replaced, added = (str(origin.directory / write_file(first)) for first in (0, 100, 200))

    def analyse(files, cut, factor, shift):
        root.gInterpreter.Declare(f"double {name}_shift;\ndouble {name}(int x) {{\n  return {factor} * x;\n}}")
        setattr(root, f"{name}_shift", shift)
        frame = cluster.RDataFrame("t", files).Define("s", f"{name}(x) + {name}_shift")
        results = frame.Filter(cut).Histo1D(("s", "", 2, 0, 400), "s"), frame.Min("x")
        results[0].GetValue()
        return recorded(cluster)

    first = analyse([kept, replaced], "x >= 10", 1, 0.5)
    assert differences(compare([first, analyse([kept, replaced], "x >= 10", 1, 0.5)])) == {}
    write_file(100, 50, name=replaced.rpartition("/")[2])
    second = analyse([kept, replaced, added], "x >= 20", 2, 1.5)

    comparison = compare([second, first])
    found = differences(comparison)
    assert {"-tree t, 100 entries", "+tree t, 50 entries"} < set(found.pop(("Files", replaced, "changed")))
    assert found == {
        ("Steps", "Filter", "changed"): ['-Filter("x >= 10")', '+Filter("x >= 20")'],
        ("Code", name, "changed"): ["-  return 1 * x;", "+  return 2 * x;"],
        ("Values", f"{name}_shift", "changed"): ["-0.5", "+1.5"],
        ("Files", added, "added"): ["+tree t, 100 entries"],
    }
    histogram, smallest = comparison.results
    assert [curve.contents for curve in histogram.curves] == [[190, 0], [80, 50]]
    assert (histogram.differs, histogram.values, smallest.differs) == (True, ["190", "230"], False)
    assert (second.subject.results, second.subject.dataset.partition(",")[0]) == ("s, Min(x)", "3 files")
    assert first.subject.analysis != second.subject.analysis


def test_an_exported_script_gives_the_same_histograms_with_root_alone_and_holds_no_secret(
    cluster, root, tree_urls, name, tmp_path, monkeypatch
):
    monkeypatch.setenv("MY_TOKEN", "hunter2hunter2")
    root.gInterpreter.Declare(f"""
        #define {name}_TWICE(x) (2 * (x))
        namespace {name} {{
        float lumi = 1;
        int edges[2] = {{0, 0}};
        double weight(double y) {{
          const char *unused[] = {{"https://a.invalid/sf?access_token={TOKEN}", "hunter2hunter2", "\\\\"}};
          return y>0.5?lumi==0:{name}_TWICE(lumi) + edges[1];
        }}
        ROOT::RDF::RNode select(ROOT::RDF::RNode df, int low) {{ return df.Filter("x > " + std::to_string(low)); }}
        }}""")
    space = getattr(root, name)
    space.lumi, space.edges[1] = 59.7, 3

    spec = root.RDF.Experimental.RDatasetSpec()
    for sample, urls, scale in [('a"""\n', tree_urls[:2], 2.0), ("b", tree_urls[2:], 3.0)]:
        metadata = root.RDF.Experimental.RMetaData()
        metadata.Add("scale", scale)
        spec.AddSample(root.RDF.Experimental.RSample(sample, "t", urls, metadata))
    frame = space.select(cluster.RDataFrame(spec).DefinePerSample("scale", 'rdfsampleinfo_.GetD("scale")'), 4)
    frame = frame.Define("w", f"scale * {name}::weight(y)").Vary("z", "ROOT::RVecD{z / 2, z * 2}", ["down", "up"], "z")
    frame = frame.Filter("z < 0.8", "<b>it's</b> \\cut")
    results = {
        "x": frame.Histo1D(root.RDF.TH1DModel("x", "", 3, array.array("d", [0, 10, 100, 290])), "x", "w"),
        "yz": frame.Histo2D(("yz", "", 4, 0, 1, 3, 0, 1), "y", "z"),
        "Histo1D_y": frame.Histo1D("y"),
    }
    others = [frame.Report(), frame.Mean("z"), frame.Sum["int"]("x"), frame.Count()]
    varied = root.RDF.Experimental.VariationsFor(results["x"])
    expected = {key: each.GetValue() for key, each in results.items()} | {"x_z_up": varied["z:up"]}
    run = cluster.last_run
    until(lambda: (found := store.read(run)) and len(found.graphs[0].results) == 7)

    text, ended, output = run_script(run, tmp_path)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert f"Count: {others[3].GetValue()}\n" in ended.stdout
    assert "7 of 7 results were recorded with the run, and are the same here." in ended.stdout
    assert "hepdeck." not in "".join(line for line in text.splitlines() if not line.startswith("#"))
    assert output.with_suffix(".pdf").stat().st_size > 1000
    with uproot.open(output) as file:
        for key, histogram in expected.items():
            cells = [histogram.GetBinContent(cell) for cell in range(histogram.GetNcells())]
            assert list(file[key].values(flow=True).T.ravel()) == pytest.approx(cells, rel=1e-12)
    stored = [gzip.decompress((store.directory() / f"{run.id}.json.gz").read_bytes()).decode(), text]
    stored += [path.read_text() for path in run_store.directory().glob(f"*{run.id}*")]
    assert len(stored) == 4
    assert not any(secret in each for each in stored for secret in (TOKEN[:20], TOKEN[-10:], "hunter2"))


def test_a_script_names_the_file_that_has_changed_since_its_run(cluster, write_file, origin, tmp_path):
    path = origin.directory / write_file()
    files = [str(path), f"{origin.url(write_file())}?authz={TOKEN}", str(tmp_path / "missing.root")]
    assert cluster.RDataFrame("t", files, on_bad_file="skip").Count().GetValue() == 200
    write_file(0, 99, name=path.name)
    text, ended, _ = run_script(recorded(cluster), tmp_path)
    assert "authz" not in text + store.read(cluster.last_run).model_dump_json() + cluster.last_run.model_dump_json()
    assert ended.returncode == 1
    assert (
        ended.stderr == f"{path} is not the file that the run has read.\nThese results differ from the run's: Count.\n"
    )


def set_up(name, factor):
    import ROOT

    ROOT.gInterpreter.Declare(f"double {name}_scaled(double y) {{ return {factor + OFFSET} * y; }}")


def test_a_script_repeats_random_numbers_containers_initializations_and_python_functions(
    cluster, root, tree_urls, name, tmp_path
):
    from hepdeck_engine.rdf.kernel.user_code.initializations import INITIALIZATIONS

    root.gInterpreter.Declare(f"std::set<int> {name}_good; TRandom3 {name}_rng(1);")
    for good in range(0, 300, 3):
        getattr(root, f"{name}_good").insert(good)
    hepdeck.initialize(set_up, name, 2)
    try:
        frame = cluster.RDataFrame("t", tree_urls, npartitions=6).Filter(f"{name}_good.count(x) > 0")
        frame = frame.Define("shifted", lambda z: z + OFFSET)
        frame = frame.Define("r", f"{name}_scaled(y) + shifted + gRandom->Gaus() + {name}_rng.Rndm()")
        histogram = frame.Histo1D(("r", "", 20, -3, 6), "r").GetValue()
    finally:
        INITIALIZATIONS.clear()
    _, ended, output = run_script(recorded(cluster), tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert list((tmp_path / "home/clusters").glob("*/record.json")) == []
    with uproot.open(output) as file:
        assert list(file["r"].values()) == [histogram.GetBinContent(cell) for cell in range(1, 21)]
    assert histogram.GetEntries() == 100


def test_of_a_view_s_runs_only_the_latest_is_kept(cluster, tree_urls):
    frame, runs = cluster.RDataFrame("t", tree_urls), []
    with recording.series(uuid.uuid4().hex):
        for low in (1, 2, 3):
            frame.Filter(f"x >= {low}").Count().GetValue()
            runs.append(cluster.last_run)
            if low == 1:
                until(lambda: run_store.find(runs[0].id))
    until(lambda: run_store.find(runs[-1].id) and not any(run_store.find(run.id) for run in runs[:-1]))
    assert [bool(store.read(run)) for run in runs] == [False, False, True]
    assert compare(runs[-1:]).results[0].values == ["297"]


def test_a_failed_run_and_a_submitted_one_are_recorded_too(cluster, tree_urls):
    frame = cluster.RDataFrame("t", tree_urls)
    with pytest.raises(hepdeck.Error):
        frame.Filter("ROOT::RVecI{1}[x] > 0").Count().GetValue()
    failed, name = recorded(cluster), uuid.uuid4().hex
    cluster.submit(name, frame.Filter("x > 0").Count())
    assert hepdeck.collect(name) == 299
    submitted = until(lambda: next(each for each in run_store.read(run_store.paths()) if each.state == "done"))
    until(lambda: store.read(submitted))
    comparison = compare([failed, submitted])
    assert list(differences(comparison)) == [("Steps", "Filter", "changed")]
    assert comparison.results[0].values == [None, "299"]


def test_no_code_and_no_name_reaches_the_facility(root, tree_urls, name, tmp_path, monkeypatch):
    received = []

    class Facility(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((f"{self.path} {self.headers}", self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"seconds": 1}')

    def reported():
        return [report["run"]["id"] for _, body in received if (report := json.loads(body))["run"]]

    with ThreadingHTTPServer(("127.0.0.1", 0), Facility) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "site.toml").write_text(f'[facility]\nurl = "http://127.0.0.1:{server.server_port}"')
        monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))
        monkeypatch.setenv("HEPDECK_FACILITY_TOKEN", "of-the-test")
        monkeypatch.setattr(sys.modules["__main__"], "__file__", "/unblinded_notebook.py")
        root.gInterpreter.Declare(f"double {name}(double unblinded_argument) {{ return unblinded_argument; }}")
        sample = hepdeck.Dataset("unblinded_sample", tree_urls, ["t"], {"unblinded_key": 1})
        with hepdeck.start("local", workers=1, cache=tmp_path / "cache") as cluster:
            frame = cluster.RDataFrame(sample).Define("unblinded_column", f"{name}(y)")
            frame.Filter("x > 3", "unblinded_cut").Histo1D(
                ("unblinded_plot", "", 2, 0, 1), "unblinded_column"
            ).GetValue()
            runs = [cluster.last_run]
            with pytest.raises(hepdeck.Error, match="unblinded_column"):
                frame.Filter("ROOT::RVecD{unblinded_column}[x] > 0").Count().GetValue()
            runs.append(cluster.last_run)
            until(lambda: len(reported()) == 2)
        server.shutdown()

    subject = runs[0].subject
    assert (subject.notebook, subject.dataset, subject.results) == (
        "unblinded_notebook.py",
        "unblinded_sample",
        "unblinded_plot",
    )
    assert reported() == [run.id for run in runs]
    sent = "".join(head + body.decode() for head, body in received)
    assert tree_urls[0].rpartition("/")[2] in sent
    assert [word for word in ("unblinded", name, "x > 3", subject.analysis) if word in sent] == []
