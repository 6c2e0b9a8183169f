"""A batch system that does not answer, and jobs that end under a run."""

import re
import threading
from collections import Counter

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport.threads import blocking
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

only_slurm = pytest.mark.parametrize("system", ["slurm"], indirect=True)
only_htcondor = pytest.mark.parametrize("system", ["htcondor"], indirect=True)


@only_slurm
def test_a_job_from_a_submit_without_an_answer_is_removed(system, start, status_when, run_says):
    cluster = start({"directives": [system.on_hold], "poll_seconds": 1}, workers=0)
    with system.pool.paused(system.controller):
        cluster.scale(1)
        run_says(cluster, "does not answer")
        status = status_when(cluster, lambda status: "does not answer" in (status.message or ""))
        assert (status.failed, status.queued) == (False, 1)
        cluster.scale(0)
        status_when(cluster, lambda status: status.queued == 0)
    until(lambda: "which the cluster has no use for" in clusters.logs(cluster.name, 100)["supervisor"])
    until(lambda: not system.queue())


def test_stopping_works_while_the_batch_system_is_silent(system, start, status_when, capsys):
    cluster = start({"directives": [system.on_hold]})
    status_when(cluster, lambda status: status.jobs)
    with system.pool.paused(system.controller):
        cluster.stop()
        assert re.search("has ended. Its jobs, named hepdeck-", capsys.readouterr().err)
        (status,) = blocking(clusters.list_clusters())
        assert (status.state, status.message.splitlines()[0]) == ("ended", "It was stopped.")
    until(lambda: not system.queue())
    until(lambda: ClusterDirectory(cluster.name).read().jobs_removed)


@only_slurm
def test_jobs_are_renewed_in_turn_and_a_run_repeats_no_chunk(system, start, status_when):
    # Slurm rounds the walltime up to a minute, and ends a job up to half a minute late.
    cluster = start(workers=2, walltime="30s")
    cluster.wait()
    telemetry, done = Telemetry(cluster.name), threading.Event()
    ready = []

    def watch():
        while not done.wait(0.2):
            ready.append(blocking(clusters.status(cluster.name)).ready)

    (watcher := threading.Thread(target=watch)).start()
    try:
        while {"job-1", "job-2"} & {job.name for job in blocking(clusters.status(cluster.name)).jobs}:
            frame = cluster.RDataFrame(16, npartitions=16).Define("one", "gSystem->Sleep(500); return 1;")
            assert frame.Sum("one").GetValue() == 16
    finally:
        done.set()
        watcher.join()
    assert min(ready) >= 2
    assert [job for job in blocking(clusters.status(cluster.name)).jobs if job.state == "ended"] == []
    assert set(Counter((task.run, task.id) for task in telemetry.tasks()).values()) == {1}


@only_htcondor
def test_a_job_that_is_held_for_memory_is_replaced_and_the_error_names_the_chunk(start, squares, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
    hold = ["periodic_hold = MemoryUsage > 2500", 'periodic_hold_reason = "Memory usage is above the request"']
    cluster = start({"directives": hold})
    greedy = "if (square == 9) { std::vector<char> held(3e9, 1); gSystem->Sleep(600000); } return 1;"
    with pytest.raises(hepdeck.Error, match=r"2 workers in turn died on \S+/3\.root.*Memory usage.*more `memory`"):
        cluster.RDataFrame("Events", squares[:3]).Define("one", greedy).Sum("one").GetValue()
