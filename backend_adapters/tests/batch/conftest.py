import json
import math
import os
import re
import subprocess
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import uproot

import hepdeck
from hepdeck import _progress
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.errors import RunCancelledError
from hepdeck_testbed.fixtures import or_skipped
from hepdeck_testbed.network.hosts import NODES, Hosts
from hepdeck_testbed.quick_root import QUICK_ROOT
from hepdeck_testbed.services.grid_engine import GridEngine
from hepdeck_testbed.services.htcondor import HTCondor
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.services.pool import Pool
from hepdeck_testbed.services.slurm import Slurm
from hepdeck_testbed.waiting import until

_NONE = "All queues are empty"


@dataclass
class SlurmUser:
    """The Slurm commands that a user would type beside hepdeck."""

    pool: Pool
    name = "slurm"
    controller = "slurmctld"
    on_first_node = "--nodelist=n1"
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
    controller = "condor_schedd"
    on_first_node = 'requirements = Machine == "n1"'
    on_hold = "hold = true"

    def queue(self):
        return self.pool.run("condor_q", "-global", "-af", 'join(".", ClusterId, ProcId)').replace(_NONE, "").split()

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


@dataclass
class GridEngineUser:
    pool: Pool
    name = "sge"

    def queue(self):
        return [line.split()[0] for line in self.pool.run("qstat").splitlines()[2:]]


@pytest.fixture(scope="session")
def _site(tmp_path_factory):
    """Moves this process to the login node, so these tests need a process of their own."""
    with ExitStack() as stack:
        with or_skipped():
            hosts = Hosts(tmp_path_factory.mktemp("hosts"))
            pools = {"slurm": Slurm(hosts), "htcondor": HTCondor(hosts), "sge": GridEngine(hosts)}
            stack.enter_context(hosts)
        stack.callback(subprocess.run, ["rm", "-rf", *(hosts.directory / host for host in ("login", *NODES))])
        yield hosts, pools


@pytest.fixture(scope="session")
def hosts(_site):
    return _site[0]


@pytest.fixture(scope="session")
def origin(hosts, tmp_path_factory):
    with Origin(tmp_path_factory.mktemp("origin")) as running:
        yield running


@pytest.fixture(scope="session")
def slurm_pool(_site):
    with _site[1]["slurm"] as pool:
        yield pool


@pytest.fixture(scope="session")
def htcondor_pool(_site):
    with _site[1]["htcondor"] as pool:
        yield pool


@pytest.fixture
def sge_pool(_site):
    with _site[1]["sge"] as pool:
        yield pool


@pytest.fixture(scope="session")
def squares(origin):
    """Eight files, with 10,000 times the square of 1 to 8. Its even squares add up to 1,200,000."""
    for number in range(1, 9):
        with uproot.recreate(origin.directory / f"{number}.root") as file:
            file.mktree("Events", {"square": "int32"}).extend({"square": np.full(10_000, number**2, "int32")})
    return [origin.url(f"{number}.root") for number in range(1, 9)]


@pytest.fixture(params=["htcondor", "slurm"])
def system(request, monkeypatch, tmp_path):
    """Each batch system in turn. To choose one: `@pytest.mark.parametrize("system", ["slurm"], indirect=True)`."""
    pool = request.getfixturevalue(f"{request.param}_pool")
    # Each of these characters means something to a shell, to sbatch or to condor_submit.
    home = tmp_path / """my "home's" %j, #$(Cluster)"""
    home.mkdir()
    for name, value in {**pool.environment, "HEPDECK_HOME": str(home)}.items():
        monkeypatch.setenv(name, value)
    user = {"htcondor": HTCondorUser, "slurm": SlurmUser, "sge": GridEngineUser}[request.param](pool)
    yield user
    for status in blocking(clusters.list_clusters()):
        blocking(clusters.stop(status.name))
    until(lambda: not user.queue())


@pytest.fixture
def profile(system, monkeypatch, tmp_path):
    """Writes a profile that has the batch system's name, and the given settings."""

    def write(site):
        settings = {"backend": system.name, **dict(site)}
        if settings["backend"] == "htcondor":  # whose jobs inherit no variables
            quick = " ".join(map("=".join, QUICK_ROOT.items()))
            path = f"PYTHONPATH={os.environ['PYTHONPATH']}" if "PYTHONPATH" in os.environ else ""
            settings["directives"] = [f'environment = "{quick} {path}"', *settings.get("directives", ())]
        lines = [f"[profiles.{system.name}]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
        (tmp_path / "site.toml").write_text("\n".join(lines))
        monkeypatch.setenv("HEPDECK_CONFIG", str(tmp_path / "site.toml"))

    return write


@pytest.fixture
def start(system, profile):
    """Starts a cluster of one worker, from a profile with the settings in `site`."""
    stack = ExitStack()

    def started(site=(), **options):
        profile(site)
        return stack.enter_context(hepdeck.start(system.name, **{"workers": 1, "cache": "off", **options}))

    with stack:
        yield started


@pytest.fixture
def run_says(monkeypatch):
    """A function that runs an analysis until it gives a certain reason for waiting. No 30 s may pass without one."""
    watched = SimpleNamespace(reason="no run gives this", explained=math.inf)

    def observe(run):
        if (run.waiting_for or "").startswith("Waiting for a worker"):
            watched.explained = run.seconds
        assert run.seconds - watched.explained < 30 or run.state != "running"
        return not re.search(watched.reason, run.waiting_for or "")

    def wait_for(cluster, reason):
        watched.reason, watched.explained = reason, 0
        with pytest.raises(RunCancelledError):
            cluster.RDataFrame(16).Count().GetValue()

    monkeypatch.setattr(_progress, "showing", lambda: nullcontext(observe))
    return wait_for


@pytest.fixture
def status_when():
    def wait(cluster, condition):
        return until(lambda: condition(status := blocking(clusters.status(cluster.name))) and status)

    return wait
