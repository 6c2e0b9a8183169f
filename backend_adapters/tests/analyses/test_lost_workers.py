"""Runs whose workers are killed, and workers that several kernels share."""

import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress

import psutil
import pytest

import hepdeck
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.telemetry import Telemetry

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

# HEPDECK_TEST_LONG asks for three minutes' work on two workers, which are ended every 30 s.
CHUNKS, MILLISECONDS, CHUNKS_PER_LIFE = (360, 1000, 48) if os.environ.get("HEPDECK_TEST_LONG") else (48, 150, 14)


@pytest.mark.parametrize("always_relay", [False, True], ids=["direct", "relayed"])
def test_a_run_outlives_its_workers_and_repeats_no_finished_chunk(root, always_relay, tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text(f'[profiles.local]\nbackend = "local"\nalways_relay = {always_relay}'.lower())
    monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))
    monkeypatch.setenv("HEPDECK_PARENT_LINGER", "20")
    with hepdeck.start(workers=2, name="dying") as cluster:
        supervisor, telemetry = ClusterDirectory("dying").read().supervisor(), Telemetry("dying")
        done, endings = threading.Event(), []

        def end_workers():
            while not done.wait(0.05):
                if sum(task.kind == "chunk" for task in telemetry.tasks()) >= CHUNKS_PER_LIFE * (len(endings) + 1):
                    endings.append(signal.SIGTERM if len(endings) % 2 else signal.SIGKILL)
                    for worker in supervisor.children():
                        with suppress(psutil.NoSuchProcess):
                            worker.send_signal(endings[-1])

        (killer := threading.Thread(target=end_workers)).start()
        try:
            slow = f"gSystem->Sleep({MILLISECONDS}); return rdfentry_;"
            frame = cluster.RDataFrame(CHUNKS, npartitions=CHUNKS).Define("entry", slow)
            # With this many bins, a result is too large to go along with its record, and gets a checkpoint on disk.
            plot = frame.Histo1D(("h", "", 20_000 if always_relay else CHUNKS, 0, CHUNKS), "entry")
            # Whole columns merge in the kernel, so only a run without them has checkpoints.
            entries = range(CHUNKS) if always_relay else frame.AsNumpy(["entry"])["entry"]
            plot.GetValue()
        finally:
            done.set()
            killer.join()
        assert list(entries) == list(range(CHUNKS))
        assert (plot.GetEntries(), plot.GetMaximum()) == (CHUNKS, 1)
        assert len(endings) >= 3
        assert set(Counter(task.id for task in telemetry.tasks()).values()) == {1}


def test_two_kernels_take_turns_on_a_worker_and_keep_their_runners(cluster):
    kernel = """
import sys, ROOT, hepdeck
ROOT.RDF.Distributed.DistributeCppCode(f"int process() {{ return {sys.argv[1]} * gSystem->GetPid(); }}")
cluster = hepdeck.connect("shared")
for _ in sys.stdin:
    print(*set(cluster.RDataFrame(16, npartitions=16).Define("pid", "process()").AsNumpy(["pid"])["pid"]), flush=True)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    seen = {1: set(), -1: set()}
    with (
        subprocess.Popen([sys.executable, "-c", kernel, "1"], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", kernel, "-1"], **pipes) as second,
    ):
        for sign, process in [(1, first), (-1, second)] * 4:
            print(file=process.stdin)
            seen[sign] |= {sign * int(pid) for pid in process.stdout.readline().split()}
    assert all(0 < len(pids) <= 2 and min(pids) > 0 for pids in seen.values())  # one runner on each of two workers
    assert seen[1].isdisjoint(seen[-1])
