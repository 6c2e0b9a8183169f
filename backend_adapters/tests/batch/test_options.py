"""Options and previews, which need no batch system."""

import subprocess
import sys

import pytest

from hepdeck_backends.adapters import command
from hepdeck_backends.client import clusters
from hepdeck_backends.startup.registry import BACKENDS
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.clusters import StartRequest
from hepdeck_model.errors import ClusterError, InputError

TEXT_OPTIONS = [
    *(("slurm", option) for option in ("partition", "account", "qos", "reservation", "constraint")),
    *(("htcondor", option) for option in ("disk", "accounting_group")),
    *((backend, option) for backend in ("slurm", "htcondor") for option in ("memory", "walltime")),
]
ADDITIONS = ["\n#SBATCH --hold", "\nqueue 5", "\rx", " --exclusive", "$(id)", "`id`", "; id", '"', "'", "%j", "\\", "#"]


def preview(backend, **options):
    return clusters.preview(StartRequest(backend=backend, options=options))


@pytest.mark.parametrize(("backend", "option"), TEXT_OPTIONS)
def test_typed_text_cannot_add_to_a_script(backend, option):
    good = "1h" if option == "walltime" else "2GB"
    assert preview(backend, **{option: good})
    for addition in ADDITIONS:
        with pytest.raises(InputError, match=f"^{option}: "):
            preview(backend, **{option: good + addition})


@pytest.mark.parametrize("backend", ["htcondor", "slurm"])
def test_a_clusters_name_cannot_add_to_a_script(backend):
    for addition in ADDITIONS:
        with pytest.raises(InputError, match=r"^name: "):
            StartRequest.checked({"backend": backend, "name": f"mine{addition}"})


@pytest.mark.parametrize("backend", ["htcondor", "slurm"])
@pytest.mark.parametrize(
    ("option", "value"), [("memory", "2"), ("walltime", "2"), ("walltime", "2:30"), ("walltime", "0h")]
)
def test_a_quantity_without_a_unit_or_an_amount_is_refused(backend, option, value):
    with pytest.raises(InputError, match=f"{option}: .*a positive number and a unit"):
        preview(backend, **{option: value})


def test_a_job_asks_only_for_the_workers_that_it_has():
    lines = preview("slurm", workers=3, workers_per_job=8, memory="1GiB", walltime="61s", partition="").splitlines()
    assert {"#SBATCH --cpus-per-task=3", "#SBATCH --mem=3072M", "#SBATCH --time=2"} <= set(lines)
    assert not [line for line in lines if "--partition" in line]


def test_a_state_directory_that_slurm_cannot_name_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path / "a\n#SBATCH --hold"))
    with pytest.raises(ClusterError, match="Set HEPDECK_HOME to another"):
        preview("slurm")


@pytest.mark.parametrize(("backend", "absent"), [("htcondor", "condor_submit"), ("slurm", "sbatch")])
def test_a_missing_command_is_named(backend, absent, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert absent in BACKENDS[backend].unavailable()
    with pytest.raises(ClusterError, match=f"Cannot run {absent}"):
        blocking(command.run(absent))


def test_a_command_that_hangs_is_given_up():
    with pytest.raises(ClusterError, match="sleep did not answer"):
        blocking(command.run("sleep", "600", timeout_seconds=1))


def test_the_backends_load_in_a_thread_and_leave_ctrl_c_alone():
    program = """
import concurrent.futures, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
concurrent.futures.ThreadPoolExecutor().submit(__import__, "hepdeck_backends.startup.registry").result()
print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"
