"""The jobqueue backend, on a real HTCondor, Slurm and Grid Engine."""

import os
import signal
import sys

import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.errors import ClusterError
from hepdeck_testbed.quick_root import QUICK_ROOT
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

SUBCLASS = """
from dask_jobqueue.htcondor import HTCondorJob

class SiteJob(HTCondorJob):
    config_name = "htcondor"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, submit_command_extra=["-spool"], **kwargs)
        self.job_header_dict["MY.Site"] = '"ours"'
"""


@pytest.fixture(autouse=True)
def site_files(tmp_path, monkeypatch):
    (tmp_path / "dask").mkdir()
    (tmp_path / "dask/site.yaml").write_text("jobqueue: {slurm: &both {cores: 2, memory: 6GiB}, htcondor: *both}")
    (tmp_path / "site_jobs.py").write_text(SUBCLASS)
    monkeypatch.setenv("DASK_CONFIG", str(tmp_path / "dask"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])]))


@pytest.fixture
def site():
    variables = " ".join(map("=".join, {**QUICK_ROOT, "PYTHONPATH": os.environ["PYTHONPATH"]}.items()))
    return {"backend": "jobqueue", "setup": f"export {variables}", "python": sys.executable}


@pytest.mark.parametrize("system", ["sge"], indirect=True)
def test_an_analysis_on_grid_engine(system, start, site, squares):
    cluster = start(site, system="sge", queue="main", walltime="90m")
    assert cluster.RDataFrame("Events", squares).Filter("square % 2 == 0").Sum("square").GetValue() == 1_200_000
    assert "h_rt=5400" in system.pool.run("qstat", "-j", *system.queue())


@pytest.mark.usefixtures("session_secrets")
def test_an_analysis_with_the_sites_defaults(system, start, site, squares, status_when):
    before = signal.getsignal(signal.SIGINT)
    if system.name == "slurm":
        cluster = start(site, system="slurm", workers=2, queue="main", walltime="90m")
    else:
        cluster = start(site | {"job_class": "site_jobs:SiteJob"}, workers=2, walltime="90m")
    assert cluster.RDataFrame("Events", squares).Filter("square % 2 == 0").Sum("square").GetValue() == 1_200_000

    (job,) = status_when(cluster, lambda status: status.running == 2).jobs
    assert system.allocation(job.id) == (2, 6144)
    stored = system.everything_about(job.id)
    expected = {"slurm": ["TimeLimit=01:30:00"], "htcondor": ["AllowedJobDuration = 5400", 'Site = "ours"']}
    assert [each for each in expected[system.name] if each not in stored] == []
    assert "hush" not in stored
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize("system", ["slurm"], indirect=True)
def test_failures_are_explained_and_a_dead_supervisors_jobs_removed(system, start, status_when):
    with pytest.raises(ClusterError, match="Invalid partition name"):
        start({"backend": "jobqueue"}, system="slurm", queue="absent").wait()
    with pytest.raises(ClusterError, match=r"(?s)exit code 3.*No such view"):
        start({"backend": "jobqueue", "setup": "echo No such view; exit 3"}, system="slurm").wait()
    with pytest.raises(ClusterError, match=r"site_jobs:Absent.*no attribute"):
        start({"backend": "jobqueue", "job_class": "site_jobs:Absent"})
    for status in blocking(clusters.list_clusters()):
        blocking(clusters.stop(status.name))

    cluster = start({"backend": "jobqueue", "directives": [system.on_hold]}, system="slurm")
    status_when(cluster, lambda status: status.jobs)
    ClusterDirectory(cluster.name).read().supervisor().kill()
    status_when(cluster, lambda status: status.state == "ended")
    until(lambda: not system.queue())
