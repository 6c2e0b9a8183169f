"""Jobs that run workers, on a real HTCondor and a real Slurm. Each starts ROOT, so there are few."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def counts(status):
    return status.requested, status.queued, status.running, status.connected, status.ready


def live(status):
    return [job for job in status.jobs if job.state != "ended"]


def command_lines():
    return [" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def assert_key_is_private(system, cluster, jobs):
    files = ClusterDirectory(cluster.name)
    key = files.tls_file.read_text().split("PRIVATE KEY-----")[1].split()
    public = [
        *command_lines(),
        *(system.everything_about(job.id) for job in jobs),
        *(path.read_text() for path in files.path.iterdir() if path.is_file() and path != files.tls_file),
    ]
    assert "hepdeck_backends.job" in "".join(public)
    assert not [text for text in public if max(key, key=len) in text]

    workers = [psutil.Process(pid) for pid in cluster.client.run(os.getpid).values()]
    copies = {Path(word) for worker in workers for word in worker.cmdline() if word.endswith("tls.pem")}
    assert {stat.S_IMODE(copy.stat().st_mode) for copy in copies} == {0o600}
    assert (copies == {files.tls_file}) == (system.name == "slurm")  # HTCondor's nodes get copies of their own


def test_a_cluster_analyses_scales_replaces_a_job_and_leaves_none(system, start, status_when, squares, tmp_path):
    cluster = start(workers=4, workers_per_job=4, memory="1900 MB", cache=f"{tmp_path}/{{node}}")
    status_when(cluster, lambda status: status.jobs)
    cluster.scale(7)
    cluster.wait(7)
    status = status_when(cluster, lambda status: status.running == 7)
    assert counts(status) == (7, 0, 7, 7, 7)
    assert [(job.state, job.workers) for job in status.jobs] == [("running", 4), ("running", 3)]
    nodes = {job.node for job in status.jobs}
    assert nodes == system.nodes()

    for job in status.jobs:
        cores, mebibytes = system.allocation(job.id)
        assert (cores, mebibytes * 2**20 >= 1_900_000_000 * job.workers) == (job.workers, True)
    limits = [worker["memory_limit"] for worker in cluster.client.scheduler_info(n_workers=-1)["workers"].values()]
    assert limits == [1_900_000_000] * 7

    def even_squares():
        return cluster.RDataFrame("Events", squares).Filter("square % 2 == 0").Sum("square").GetValue()

    assert even_squares() == 1_200_000
    assert cluster.last_run.bytes_from_origin > 0
    assert all(list((tmp_path / node).iterdir()) for node in nodes)
    assert not (tmp_path / "{node}").exists()
    assert not [log for log in clusters.logs(cluster.name, 200).values() if "through the supervisor" in log]
    until(lambda: "worker-7 is ready on" in clusters.logs(cluster.name, 200)["job-2"])
    assert_key_is_private(system, cluster, status.jobs)

    cluster.scale(1)
    (kept,) = live(status_when(cluster, lambda status: counts(status) == (1, 0, 1, 1, 1)))
    until(lambda: system.queue() == [kept.id])

    system.remove(kept.id)
    status = status_when(cluster, lambda status: status.ready == 1 and live(status) and live(status)[0].id != kept.id)
    (removed,) = (job for job in status.jobs if job.state == "ended")
    assert removed.id == kept.id
    assert {"slurm": "CANCELLED", "htcondor": "via condor_rm (by user"}[system.name] in removed.reason
    assert even_squares() == 1_200_000

    cluster.stop()
    until(lambda: not system.queue())


def test_a_dead_supervisors_workers_exit_and_the_next_contact_removes_its_jobs(system, start, status_when):
    # Only one such job fits at a time.
    cluster = start({"directives": [system.on_first_node]}, workers=2, memory="10GB")
    status = status_when(cluster, lambda status: (status.connected, status.running, status.queued) == (1, 1, 1))
    (waiting,) = (job.id for job in status.jobs if job.state == "queued")
    system.hold(waiting)
    (worker,) = map(psutil.Process, cluster.client.run(os.getpid).values())
    processes = [worker, *worker.parent().children(recursive=True)]

    ClusterDirectory(cluster.name).read().supervisor().kill()
    until(lambda: all(map(has_ended, processes)))
    until(lambda: system.queue() == [waiting])

    assert "supervisor died" in status_when(cluster, lambda status: status.state == "ended").message
    until(lambda: not system.queue())


@pytest.mark.parametrize("system", ["htcondor"], indirect=True)
def test_an_evicted_job_says_so_and_runs_again(system, start, status_when):
    # Without the requirement it could be running again before anyone has looked.
    cluster = start({"directives": ["requirements = MY.NumJobStarts == 0 || MY.MayReturn =?= true"]})
    (job,) = status_when(cluster, lambda status: status.connected).jobs
    system.pool.run("condor_vacate_job", job.id)
    status = status_when(cluster, lambda status: "evicted" in (status.message or ""))
    assert counts(status) == (1, 1, 0, 0, 0)

    system.pool.run("condor_qedit", job.id, "MayReturn", "true")
    status = status_when(cluster, lambda status: status.connected and status.running)
    assert [each.id for each in status.jobs] == [job.id]
