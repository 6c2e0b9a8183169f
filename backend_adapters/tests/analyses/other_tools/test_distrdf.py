import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest
from distributed import Client, LocalCluster, default_client

from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

IN_PROCESS = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def test_roots_own_engine_reads_through_the_caches(cluster, telemetry, root, write_file, relay):
    urls = [relay.url(write_file(first)) for first in (0, 100, 200)]
    totals = []
    # With two caches, three runs of one task must come to one of them twice.
    for _ in range(3):
        events = root.RDataFrame("t", urls, executor=cluster.client, npartitions=1)
        totals.append(events.Sum("x").GetValue())

    tasks = telemetry.wait_for_tasks("dask_mapper", 3)
    assert totals == [sum(range(300))] * 3
    seen = set()
    for task in tasks:
        assert task.error is None
        assert task.bytes_from_cache + task.bytes_from_origin > 1000
        assert (task.bytes_from_origin == 0) == (task.worker in seen)
        seen.add(task.worker)


def test_it_runs_on_the_client_that_it_was_given_when_there_is_a_second(cluster, telemetry, root):
    with LocalCluster(n_workers=1, threads_per_worker=1, **IN_PROCESS) as other, Client(other) as second:
        assert root.RDataFrame(100, executor=cluster.client, npartitions=2).Count().GetValue() == 100
        assert other.scheduler.n_tasks == 0
        assert default_client() is second
    assert len(telemetry.wait_for_tasks("dask_mapper", 2)) == 2


def test_a_run_that_starts_before_any_worker_has_joined_has_partitions(cluster, root):
    assert cluster.client  # which patches ROOT's backend
    with LocalCluster(n_workers=0, **IN_PROCESS) as empty, Client(empty) as client:
        assert root.RDataFrame(100, executor=client)._headnode.backend.optimize_npartitions() == 8


def test_run_graphs_works_with_dask_jobqueue_installed(cluster, telemetry, root):
    assert find_spec("dask_jobqueue")
    counts = [root.RDataFrame(entries, executor=cluster.client).Count() for entries in (10, 20)]
    assert root.RDF.RunGraphs(counts) == 2
    assert (
        len(telemetry.wait_for_tasks("dask_mapper", 4)) == 4
    )  # before GetValue, which would run a graph that had failed
    assert [count.GetValue() for count in counts] == [10, 20]
    assert "dask_jobqueue" not in sys.modules


def test_ctrl_c_raises_keyboard_interrupt_and_the_workers_survive(cluster, telemetry, root, tmp_path):
    workers = cluster.client.run(os.getpid)
    started, go = tmp_path / "started", tmp_path / "go"
    wait = f'fclose(fopen("{started}", "w")); while (access("{go}", F_OK)) usleep(10000); return true;'
    count = root.RDataFrame(100, executor=cluster.client, npartitions=1).Filter(wait).Count()

    def interrupt():
        until(started.exists, 60)
        os.kill(os.getpid(), signal.SIGINT)

    try:
        with ThreadPoolExecutor(1) as thread, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            thread.submit(interrupt)
            count.GetValue()
    finally:
        go.touch()
    telemetry.wait_for_tasks("dask_mapper", 1)
    assert root.RDataFrame(100, executor=cluster.client).Count().GetValue() == 100
    assert cluster.client.run(os.getpid) == workers
