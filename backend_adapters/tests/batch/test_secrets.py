"""What a real HTCondor and a real Slurm get to see of a session under JupyterHub."""

import os

import psutil
import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("session_secrets")]


def first_job(cluster, status_when):
    return status_when(cluster, lambda status: any(job.id for job in status.jobs)).jobs[0].id


def test_no_secret_is_stored_with_a_job_and_storage_keys_reach_its_runner(system, start, status_when):
    cluster = start({"directives": ["getenv = true"]} if system.name == "htcondor" else {})
    stored = system.everything_about(first_job(cluster, status_when))
    assert ("SAMPLE_KEY=ttbar2018" in stored, "hush" in stored) == (True, False)

    cluster.wait()
    worker = psutil.Process(cluster.client.submit(os.getpid).result())
    assert "hush" not in str(worker.environ())
    seen = cluster.client.submit(lambda: [value for value in os.environ.values() if "hush" in value]).result()
    assert seen == ["hush-storage"]
    in_runner = cluster.RDataFrame(1).Define("size", 'std::strlen(std::getenv("S3_SECRET_KEY"))')
    assert in_runner.Sum("size").GetValue() == len("hush-storage")

    assert not any(b"hush" in path.read_bytes() for path in ClusterDirectory(cluster.name).path.iterdir())
    until(lambda: "JPY_API_TOKEN" in str(clusters.logs(cluster.name, 1000)))


@pytest.mark.parametrize("system", ["slurm"], indirect=True)
def test_the_token_that_logs_in_to_slurm_is_not_stored_either(system, start, status_when, monkeypatch):
    token = system.pool.run("scontrol", "token").strip().removeprefix("SLURM_JWT=")
    monkeypatch.setenv("SLURM_JWT", token)
    stored = system.everything_about(first_job(start({"directives": [system.on_hold]}), status_when))
    assert ("SAMPLE_KEY=ttbar2018" in stored, token in stored, "hush" in stored) == (True, False, False)
