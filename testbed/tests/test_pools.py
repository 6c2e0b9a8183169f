"""The testbed's pools keep to loopback, and leave nothing behind."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


def test_pools_listen_on_loopback_and_end_with_their_starter_jobs_and_all():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-m", "hepdeck_testbed.batch"], **pipes) as starter:
        if not (announcement := starter.stdout.readline()):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("HTCondor and Slurm cannot be had here")
        environment = json.loads(announcement)
        subprocess.run(["sbatch", "--output=/dev/null", "--wrap=exec sleep 600"], env=environment, check=True)

        def with_the_job():
            processes = starter.children(recursive=True)
            names = {each.pid: each.info["name"] for each in psutil.process_iter(["name"])}
            return "sleep" in (names.get(process.pid) for process in processes) and processes

        processes = until(with_the_job)
        pids = {process.pid for process in processes}
        assert {each.laddr.ip for each in psutil.net_connections() if each.pid in pids} == {"127.0.0.1"}
        starter.kill()

    scratch = [Path(environment[name]).parent for name in ("SLURM_CONF", "CONDOR_CONFIG")]
    until(lambda: not any(directory.exists() for directory in scratch))
    until(
        lambda: (
            not [
                each for each in psutil.process_iter(["status"]) if each.pid in pids and each.info["status"] != "zombie"
            ]
        )
    )
