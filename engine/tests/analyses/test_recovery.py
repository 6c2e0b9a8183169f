"""Runs that go on in spite of a fault, or end when told to."""

import threading
import time

import numpy as np
import pytest
import uproot

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_cache import plugin, spec
from hepdeck_engine.dataset import File
from hepdeck_engine.read_errors import ReadError
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.telemetry import Telemetry

pytestmark = pytest.mark.slow


def in_the_background(cluster, condition, act):
    """Start a thread that calls `act` with the first thing that `condition` finds in the telemetry from now on."""
    telemetry = Telemetry(cluster.name)

    def watch():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if found := condition(telemetry):
                act(found[0])
                return
            time.sleep(0.05)

    thread = threading.Thread(target=watch)
    thread.start()
    return thread


def test_an_origin_that_is_lost_mid_read_and_comes_back(cluster, origin, write_file, ntuple):
    names = [write_file(first, 100_000, ntuple=ntuple, cluster=10_000) for first in range(0, 400_000, 100_000)]
    with Relay(origin, rate=2e6) as link:
        frame = cluster.RDataFrame("t", list(map(link.url, names))).Filter("y + z >= 0")

        def disconnect(_):
            restorer = in_the_background(
                cluster, lambda telemetry: [task for task in telemetry.tasks() if task.error], lambda _: link.start()
            )
            link.stop()
            restorer.join()

        disconnector = in_the_background(cluster, lambda _: [link] * (link.bytes_from_origin > 1e6), disconnect)
        assert frame.Sum("x").GetValue() == sum(range(400_000))
        disconnector.join()
    assert cluster.last_run.retries > 0
    assert (cluster.last_run.entries, cluster.last_run.advice.more_workers_help) == (400_000, False)


@pytest.mark.filterwarnings("ignore:.*failed to read the StreamerInfo")
@pytest.mark.parametrize("address", [Relay.url, Relay.http_url])
def test_wherever_an_open_is_interrupted_the_origin_is_blamed_and_no_entry_is_lost(
    origin, write_file, ntuple, address, tmp_path
):
    from hepdeck_engine.rdf import files

    name, outcomes = write_file(ntuple=ntuple), []
    if not ntuple:  # uproot does not compress a tree's header, so ROOT has no second chance to notice
        with uproot.recreate(origin.directory / name) as file:
            file.mktree("t", dict.fromkeys("abcdefghij", int)).extend(dict.fromkeys("abcdefghij", np.arange(100)))
    spec.prepare(cache := spec.resolve(str(tmp_path / "cache")))
    with plugin.reading_through(cache):
        while "whole" not in outcomes:
            with Relay(origin) as link:
                link.stop_after(50 * len(outcomes) ** 2)
                try:
                    with files.opened(File(address(link, name), "t")) as contents:
                        outcomes.append("whole" if contents.boundaries[-1] == 100 else contents.boundaries)
                except ReadError as error:
                    outcomes.append("origin" if error.fault == "origin" else str(error))
    assert outcomes == ["origin"] * max(3, len(outcomes) - 1) + ["whole"]


def test_bad_files_are_skipped_whole_and_listed(cluster, origin, write_file, urls, ntuple, capsys):
    corrupt = origin.directory / write_file(entries=20_000, ntuple=ntuple, cluster=5000)
    content = bytearray(corrupt.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 5000] = bytes(5000)
    corrupt.write_bytes(content)
    bad = [origin.url(name) for name in ("absent.root", corrupt.name, write_file(ntuple=not ntuple))]
    files = [bad[0], urls[0], bad[1], urls[1], urls[2], bad[2]]

    frame = cluster.RDataFrame("t", files, npartitions=24, on_bad_file="skip").Filter("y + z >= 0")

    assert frame.Sum("x").GetValue() == 44850
    assert [file.url for file in cluster.last_run.skipped] == bad
    assert (cluster.last_run.entries, cluster.last_run.files, cluster.last_run.files_done) == (300, 6, 3)
    assert "leaves out 3 of 6 files" in capsys.readouterr().err


def test_skipping_hides_neither_an_outage_nor_a_fault_in_the_graph(cluster, origin, tree_urls):
    with pytest.raises(hepdeck.Error, match="None of the files"):
        cluster.RDataFrame("t", [origin.url("absent.root")] * 2, on_bad_file="skip")
    with Relay(origin) as link:
        link.stop()
        with pytest.raises(hepdeck.Error, match=r"behind\.root"):
            cluster.RDataFrame("t", [*tree_urls, link.url("behind.root")], on_bad_file="skip").Count().GetValue()
    frame = cluster.RDataFrame("t", [*tree_urls, origin.url("absent.root")], on_bad_file="skip")
    with pytest.raises(hepdeck.Error, match="no good"):
        frame.Filter('if (x == 150) throw std::runtime_error("no good"); return true;').Count().GetValue()
    with pytest.raises(hepdeck.Error, match="No file can be skipped"):
        frame.Max("rdfentry_").GetValue()


def test_a_run_can_be_cancelled_from_outside_its_kernel(cluster):
    def running_once_a_worker_is_busy(telemetry):
        is_busy = any(sample.task for sample in telemetry.samples())
        return is_busy and [run for run in telemetry.runs() if run.state == "running"]

    endless = cluster.RDataFrame(16).Define("never", "while (gSystem) gSystem->Sleep(50); return 1;").Sum("never")
    thread = in_the_background(
        cluster,
        running_once_a_worker_is_busy,
        lambda run: blocking(clusters.cancel(cluster.name, run.id)),
    )
    with pytest.raises(hepdeck.Error, match="cancelled"):
        endless.GetValue()
    thread.join()
    assert cluster.last_run.state == "cancelled"
    assert cluster.RDataFrame(16).Count().GetValue() == 16
