"""Runs that outlive their kernel, and Snapshots that resume."""

import os
import signal

import psutil
import pytest
from jupyter_client import BlockingKernelClient

import hepdeck
from hepdeck_engine.kernel.run import Run
from hepdeck_testbed.services.jupyter import JupyterServer
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]

CELL = """
import ROOT, hepdeck
cluster = hepdeck.connect("shared")
ROOT.gInterpreter.Declare('''bool waits(int x) {{
    while (x >= 200 && access("{go}", F_OK)) usleep(10000);
    return x % 2; }}''')
odd = cluster.RDataFrame("t", {urls}, npartitions=6).Filter("waits(x)", "odd")
options = ROOT.RDF.RSnapshotOptions()
options.fLazy = True
varied = odd.Vary("x", "ROOT::RVecI{{x + 100}}", ["up"]).Histo1D(("h", "", 4, 0, 400), "x")
cluster.submit("night", dict(
    file=odd.Snapshot("t", "{out}", ["x"], options), h=odd.Histo1D(("h", "", 3, 0, 300), "x"), n=odd.Count(),
    varied=ROOT.RDF.Experimental.VariationsFor(varied), cuts=odd.Report(), arrays=odd.AsNumpy(["x"], lazy=True)))
"""


def test_a_submitted_run_outlives_the_kernel_the_server_and_its_own_process(cluster, tree_urls, tmp_path):
    go, out = tmp_path / "go", tmp_path / "out.root"
    with JupyterServer(tmp_path) as server:
        client = BlockingKernelClient(connection_file=str(server.start_kernel()))
        client.load_connection_file()
        client.start_channels()
        reply = client.execute_interactive(CELL.format(go=go, out=out, urls=tree_urls), timeout=120)
        client.stop_channels()
        client.context.destroy()
        assert reply["content"]["status"] == "ok", reply["content"]
        (kernel,) = psutil.Process(server.process.pid).children()
        (driver,) = (each for each in kernel.children() if "hepdeck_backends.driver" in each.cmdline())
        os.killpg(kernel.pid, signal.SIGKILL)

    try:
        until(lambda: hepdeck.submitted()["night"].chunks_done == 4, 90)
        assert any(run.id == hepdeck.submitted()["night"].id for run in Telemetry(cluster.name).runs())
        with pytest.raises(hepdeck.Error, match="still under way: 4 of "):
            hepdeck.collect("night", timeout=0)
        with pytest.raises(hepdeck.Error, match="is under way"):
            cluster.submit("night")
        driver.kill()
        with pytest.raises(hepdeck.Error, match=r"(?s)Its process has ended.*starts it again"):
            hepdeck.collect("night")
        assert not out.exists()
    finally:
        go.touch()
    cluster.submit("night")
    found = hepdeck.collect("night")

    odd = list(range(1, 300, 2))
    assert hepdeck.submitted()["night"].reuse.from_results == 4
    assert found["file"].AsNumpy(["x"])["x"].tolist() == found["arrays"]["x"].tolist() == odd
    assert (found["n"], list(found["h"].values()), found["cuts"]["odd"].GetAll()) == (150, [50] * 3, 300)
    assert list(found["varied"]["x:up"].values()) == [0, 50, 50, 50]
    assert not list(tmp_path.glob(".*partial"))
    hepdeck.discard("night")
    with pytest.raises(hepdeck.Error, match="No run has been submitted as 'night'"):
        hepdeck.collect("night")


def test_what_cannot_be_submitted_is_named(cluster, tree_urls):
    frame = cluster.RDataFrame("t", tree_urls)
    for name, results, message in [
        ("../up", frame.Count(), "letters, digits"),
        ("a", [frame.Histo1D("x")], "runs in one piece"),
        ("a", {"frame": frame}, "needs fLazy"),
        ("a", [], "no results"),
    ]:
        with pytest.raises(hepdeck.Error, match=message):
            cluster.submit(name, results)
    assert "a" not in hepdeck.submitted()


@pytest.mark.parametrize("parts", [False, True])
def test_an_interrupted_snapshot_resumes_unless_its_file_or_graph_has_changed(
    cluster, write_file, relay, tmp_path, monkeypatch, parts
):
    names, finish = [write_file(first) for first in (0, 100, 200)], Run._finish

    def interrupt_at_the_end(run, execution, record):
        finish(run, execution, record)
        if sum(planner.chunks_done for planner in run._planners) == 3:
            raise KeyboardInterrupt

    def snapshot(cut):
        frame = cluster.RDataFrame("t", list(map(relay.url, names))).Filter(cut)
        count = frame.Count()
        return (
            frame.Snapshot("t", tmp_path / "out", ["x"], parts=parts),
            count.GetValue(),
            cluster.last_run.reuse.from_results,
        )

    for cut, expected in (("x >= 50", (250, 2)), ("x >= 60", (240, 0))):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(Run, "_finish", interrupt_at_the_end)
            snapshot("x >= 50")
        write_file(1000, name=names[1])
        written, *counts = snapshot(cut)
        assert written.AsNumpy(["x"])["x"].tolist() == [
            *range(300 - expected[0], 100),
            *range(1000, 1100),
            *range(200, 300),
        ]
        assert (tuple(counts), [path.name for path in tmp_path.iterdir()]) == (expected, ["out"])
