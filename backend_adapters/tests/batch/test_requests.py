"""How a real HTCondor and a real Slurm interpret the options."""

import json

import pytest

from hepdeck_backends.startup.registry import BACKENDS
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.state.launch import Job, WorkerLaunch
from hepdeck_backends.transport.threads import blocking
from hepdeck_cache.spec import Cache
from hepdeck_model.site import SiteSettings

pytestmark = pytest.mark.slow


@pytest.fixture
def submit_held(system):
    """Submits a job of three workers, without a supervisor. Gives the backend and the job's id."""
    files, backends = ClusterDirectory("requests"), []
    files.path.mkdir()
    files.tls_file.touch()

    def submit(**options):
        kind = BACKENDS[system.name]
        backend = kind(kind.Options.checked(options), SiteSettings(directives=[system.on_hold]), files, "hepdeck-test")
        backends.append(backend)
        return backend, blocking(
            backend.submit(Job("job-1", (1, 2, 3), WorkerLaunch(scheduler="", cache=Cache(None, None))))
        )

    yield submit
    blocking(backends[-1].cancel_all())


@pytest.mark.parametrize(
    ("memory", "limit", "mebibytes"),
    [("2GB", 2 * 10**9, 1908), ("2 GB", 2 * 10**9, 1908), ("2G", 2 * 10**9, 1908), ("2GiB", 2**31, 2048)],
)
def test_the_allocation_covers_every_workers_limit(system, submit_held, memory, limit, mebibytes):
    backend, job_id = submit_held(memory=memory)
    assert backend.worker_memory == limit <= mebibytes * 2**20
    assert system.allocation(job_id) == (3, 3 * mebibytes)


@pytest.mark.parametrize("system", ["slurm"], indirect=True)
def test_slurm_is_asked_for_memory_per_cpu_and_the_rest(system, submit_held):
    _, job_id = submit_held(memory="2GiB", memory_per_cpu=True, walltime="1.5h", account="cms", partition="main,closed")
    expected = {"MinMemoryCPU=2G", "TimeLimit=01:30:00", "Account=cms", "Partition=main,closed", "CPUs/Task=3"}
    assert expected <= set(system.everything_about(job_id).split())
    assert system.allocation(job_id) == (3, 3 * 2048)


@pytest.mark.parametrize("system", ["htcondor"], indirect=True)
def test_htcondor_is_asked_for_disk_and_the_rest(system, submit_held):
    _, job_id = submit_held(disk="1GiB", walltime="1.5h", accounting_group="group_cms.higgs")
    expected = {f"RequestDisk = {2**20}", "AllowedJobDuration = 5400", 'AcctGroup = "group_cms.higgs"'}
    assert expected <= set(system.everything_about(job_id).splitlines())


def test_a_hostile_cache_path_reaches_the_job_as_it_was_typed(system, start, status_when, tmp_path):
    marker = tmp_path / "marker"
    touch = f"touch {marker}"
    directives = "\n#SBATCH --hold\nhold = true\nqueue 5"
    cache = f"""{tmp_path}/'; {touch}; '"$({touch})`{touch}` $(Cluster) $$(Machine) %j\\{directives}"""
    # In place of Python, the job prints the arguments that it was to get.
    cluster = start({"wrapper": ["printf", r"%s\n"]}, cache=cache)
    status = status_when(cluster, lambda status: any(job.state == "ended" for job in status.jobs))

    files = ClusterDirectory(cluster.name)
    *_, launch, number = files.log("job-1").read_text().splitlines()
    assert (json.loads(launch)["cache"]["directory"], number) == (cache, "1")
    assert [job.exit_code for job in status.jobs if job.name == "job-1"] == [0]
    assert not marker.exists()
