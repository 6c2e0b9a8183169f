"""Jobs that give no worker, on a real HTCondor and a real Slurm: the status and `cluster.wait` say why."""

import re

import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.errors import ClusterError
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

only_htcondor = pytest.mark.parametrize("system", ["htcondor"], indirect=True)
only_slurm = pytest.mark.parametrize("system", ["slurm"], indirect=True)


@pytest.fixture
def explained(status_when):
    """A function that checks that `wait` and the status both give a reason, and returns the job that has it."""

    def check(cluster, reason):
        with pytest.raises(ClusterError, match=reason):
            cluster.wait(1)
        status = status_when(cluster, lambda status: re.search(reason, status.message or ""))
        return next(job for job in status.jobs if re.search(reason, f"{job.reason} {job.log_tail}"))

    return check


def backend_of(cluster):
    return lifecycle.backend_of(ClusterDirectory(cluster.name).read())


def test_a_held_job(system, start, explained):
    reason = {"slurm": "JobHeldUser", "htcondor": "submitted on hold at user's request"}[system.name]
    assert explained(start({"directives": [system.on_hold]}), reason).state == "held"


@only_htcondor
def test_a_job_that_is_held_for_an_input_file_of_the_sites(start, explained):
    cluster = start({"directives": ["transfer_input_files = absent.tar", "skip_filechecks = true"]})
    assert explained(cluster, "Transfer input files failure.*absent.tar").state == "held"


@only_slurm
@pytest.mark.parametrize(
    ("options", "reason"), [({"partition": "closed"}, "PartitionDown"), ({"walltime": "3h"}, "PartitionTimeLimit")]
)
def test_a_job_that_its_partition_will_never_start(start, explained, options, reason):
    assert explained(start(**options), reason).state == "held"


def test_a_rejected_job(system, start, explained):
    if system.name == "slurm":
        job = explained(start(partition="absent"), "Invalid partition name specified")
    else:
        job = explained(start({"directives": ["requirements = (("]}), "Parse error in expression")
    assert (job.state, job.id) == ("ended", None)


def test_a_set_up_script_that_fails(start, explained):
    job = explained(start({"setup": 'echo "No such view$*" >&2\nexit 1'}), "No such view")
    assert (job.state, job.exit_code, job.log_tail) == ("ended", 1, "No such view")


@only_slurm
def test_a_job_that_fails_and_leaves_no_log(start, explained):
    job = explained(start({"setup": "rm job-*.log; exit 1"}), "It left no log.*set HEPDECK_HOME to a shared directory")
    assert job.exit_code == 1


def test_a_queued_job_that_someone_removes(system, start, status_when, explained):
    directive, wait, reason = {
        "slurm": ("--begin=now+1hour", "queued: BeginTime", "CANCELLED"),
        "htcondor": ("requirements = false", "queued: no match found", r"via condor_rm \(by user \w+\)"),
    }[system.name]
    cluster = start({"directives": [directive]})
    status = status_when(cluster, lambda status: wait in (status.message or ""))
    assert (status.queued, status.attainable) == (1, 1)

    system.remove(status.jobs[0].id)
    assert explained(cluster, reason).id == status.jobs[0].id


@only_htcondor
def test_a_job_at_its_walltime_is_removed_and_replaced(system, start, explained, status_when):
    cluster = start({"setup": "sleep 300"}, walltime="1s")
    job = explained(cluster, "exceeded allowed job duration")
    status_when(cluster, lambda status: any(each.name == "job-2" for each in status.jobs))
    until(lambda: job.id not in system.queue())


@only_slurm
def test_a_pre_empted_job_is_replaced(system, start, explained, status_when):
    cluster = start({"setup": "sleep 300"})
    status_when(cluster, lambda status: status.running)
    system.pool.run("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=true")
    assert explained(cluster, "PREEMPTED").state == "ended"
    status_when(cluster, lambda status: any(job.name == "job-2" for job in status.jobs))


@only_htcondor
def test_a_log_that_is_not_streamed_comes_back_at_the_end(start, explained):
    assert explained(start({"setup": "echo Last words; exit 7"}, stream_log=False), "Last words").exit_code == 7


def test_a_system_that_cannot_be_asked_is_not_an_empty_queue(system, start, status_when, monkeypatch, tmp_path):
    cluster = start({"directives": [system.on_hold]})
    (job,) = status_when(cluster, lambda status: status.jobs).jobs
    backend = backend_of(cluster)
    with monkeypatch.context() as patch:
        (tmp_path / "broken.conf").write_text("This is no configuration\n")
        for variable in system.pool.settings:
            patch.setenv(variable, str(tmp_path / "broken.conf"))
        for call in (backend.query([job.id]), backend.cancel([job.id]), backend.cancel_all()):
            with pytest.raises(ClusterError, match=r"broken\.conf"):
                blocking(call)
    assert blocking(backend.query([job.id]))[job.id].state == "held"


def test_stopping_spares_other_clusters_and_cancelling_twice_is_no_error(system, start, status_when):
    first, second = (start({"directives": [system.on_hold]}) for _ in range(2))
    stopped, kept = (status_when(cluster, lambda status: status.jobs).jobs[0].id for cluster in (first, second))
    backend = backend_of(first)
    first.stop()
    until(lambda: system.queue() == [kept])

    blocking(backend.cancel([stopped]))
    blocking(backend.cancel_all())
    assert list(blocking(backend.query([stopped, "99999", kept]))) == [stopped]
    assert [status.name for status in blocking(clusters.list_clusters())] == [second.name]


@only_slurm
def test_the_users_slurm_variables_hide_and_rename_nothing(system, start, explained, monkeypatch):
    settings = {"SBATCH_JOB_NAME": "mine", "SQUEUE_PARTITION": "main", "SBATCH_PARTITION": "closed"}
    with monkeypatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        cluster = start()
    assert explained(cluster, "PartitionDown").state == "held"
