import json
import os
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.services.htcondor import HTCondor
from hepdeck_testbed.services.pool import Pool
from hepdeck_testbed.services.slurm import Slurm
from hepdeck_testbed.waiting import until


@dataclass
class SlurmUser:
    """The Slurm commands that a user would type beside hepdeck."""

    pool: Pool
    name = "slurm"
    on_hold = "--hold"

    def queue(self):
        return self.pool.run("squeue", "--noheader", "--format=%i").split()

    def nodes(self):
        return set(self.pool.run("sinfo", "--noheader", "--Node", "--format=%N").split())

    def remove(self, job_id):
        self.pool.run("scancel", job_id)

    def hold(self, job_id):
        self.pool.run("scontrol", "hold", job_id)

    def allocation(self, job_id):
        """Return the job's cores and mebibytes, as Slurm has understood the request."""
        fields = self.pool.run("squeue", "--noheader", f"--jobs={job_id}", "--Format=tres-alloc:").strip()
        asked = dict(field.split("=") for field in fields.split(","))
        return int(asked["cpu"]), float(asked["mem"][:-1]) * {"M": 1, "G": 1024}[asked["mem"][-1]]

    def everything_about(self, job_id):
        script = self.pool.run("scontrol", "write", "batch_script", job_id, "-")
        environment = os.fsdecode(self.pool.stored_environment(job_id))
        return script + self.pool.run("scontrol", "--details", "show", "job", job_id) + environment


@dataclass
class HTCondorUser:
    pool: Pool
    name = "htcondor"
    on_hold = "hold = true"

    def queue(self):
        return self.pool.run("condor_q", "-af", 'join(".", ClusterId, ProcId)').split()

    def nodes(self):
        return set(self.pool.run("condor_status", "-af", "Machine").split())

    def remove(self, job_id):
        self.pool.run("condor_rm", job_id)

    def hold(self, job_id):
        self.pool.run("condor_hold", job_id)

    def allocation(self, job_id):
        return tuple(map(int, self.pool.run("condor_q", job_id, "-af", "RequestCpus", "RequestMemory").split()))

    def everything_about(self, job_id):
        return self.pool.run("condor_q", job_id, "-long")


def _running(pool):
    with ExitStack() as stack:
        try:
            stack.enter_context(pool)
        except ServiceError as error:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))
        yield pool


@pytest.fixture(scope="package")
def slurm_pool():
    yield from _running(Slurm())


@pytest.fixture(scope="package")
def htcondor_pool():
    yield from _running(HTCondor())


@pytest.fixture(params=["htcondor", "slurm"])
def system(request, monkeypatch, tmp_path):
    """Each batch system in turn. To choose one: `@pytest.mark.parametrize("system", ["slurm"], indirect=True)`."""
    pool = request.getfixturevalue(f"{request.param}_pool")
    # Each of these characters means something to a shell, to sbatch or to condor_submit.
    home = tmp_path / """my "home's" %j, #$(Cluster)"""
    for name, value in {**pool.environment, "HEPDECK_HOME": str(home)}.items():
        monkeypatch.setenv(name, value)
    user = {"htcondor": HTCondorUser, "slurm": SlurmUser}[request.param](pool)
    yield user
    for status in clusters.blocking(clusters.list_clusters()):
        clusters.blocking(clusters.stop(status.name))
    until(lambda: not user.queue())


@pytest.fixture
def start(system, monkeypatch, tmp_path):
    """Starts a cluster of one worker, from a profile with the settings in `site`."""
    stack = ExitStack()

    def started(site=(), **options):
        settings = {"backend": system.name, "interface": "lo", **dict(site)}
        lines = [f"[profiles.{system.name}]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
        (tmp_path / "site.toml").write_text("\n".join(lines))
        monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))
        return stack.enter_context(hepdeck.start(system.name, **{"workers": 1, "cache": "off", **options}))

    with stack:
        yield started


@pytest.fixture
def status_when():
    def wait(cluster, condition):
        return until(lambda: condition(status := clusters.blocking(clusters.status(cluster.name))) and status)

    return wait
