"""HTCondor as sites run it: spooling, several schedds, wrapper scripts, and requests that no slot meets."""

import os
import shutil

import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.errors import ClusterError
from hepdeck_testbed.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("system", ["htcondor"], indirect=True)]

FAILING = {"setup": "echo No such view; exit 3"}


def test_a_spooled_job_at_a_named_schedd_brings_its_log_back(system, start):
    cluster = start(FAILING, spool=True, schedd="strict@login")
    with pytest.raises(ClusterError, match=r"\(\d+\.0@strict@login\) ended with exit code 3.\nNo such view"):
        cluster.wait()


def test_a_wrapper_without_a_first_line_picks_a_schedd_that_forbids_streaming(
    system, start, status_when, tmp_path, monkeypatch
):
    wrapper = tmp_path / "condor_submit"
    real = shutil.which(wrapper.name)
    wrapper.write_text(f'[[ $1 ]] && echo Attempting to submit jobs to strict@login\n{real} -name strict@login "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    cluster = start({"directives": [system.on_hold]})
    (job,) = status_when(cluster, lambda status: "held" in (status.message or "")).jobs
    assert system.queue() == [job.id.removesuffix("@strict@login")]

    ClusterDirectory(cluster.name).read().supervisor().kill()
    status_when(cluster, lambda status: status.state == "ended")
    until(lambda: not system.queue())


def test_a_request_that_no_slot_meets_is_named(start, run_says):
    cluster = start(memory="500GB", workers=5, workers_per_job=5)
    run_says(cluster, "no slot of the pool has")
    with pytest.raises(ClusterError, match=r"no slot of the pool has 2,384,190 MiB of memory .* and 5 cores"):
        cluster.wait()


def test_a_requirement_that_no_slot_meets_is_named(start, status_when):
    cluster = start({"directives": ['requirements = OpSys == "VMS"']})
    status = status_when(cluster, lambda status: "no slot meets" in (status.message or ""))
    assert status.message.endswith('OpSys == "VMS"')
    assert blocking(clusters.status(cluster.name)).attainable == 1
