import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin

STARTER = """
import sys, threading
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.network.relay import Relay

origin = Origin(sys.argv[1])
relay = Relay(origin)
thread = threading.Thread(target=lambda: (origin.start(), relay.start()))
thread.start()
thread.join()
print(origin.pid, relay.pid, relay.url("file"), flush=True)
sys.stdin.read()
"""


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def scratch_of(pid):
    return Path(psutil.Process(pid).cmdline()[-1]).parent


def test_services_outlive_the_starting_thread_but_not_a_killed_starter(tmp_path):
    (tmp_path / "file").write_text("served")
    command = [sys.executable, "-c", STARTER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as starter:
        *pids, url = starter.stdout.readline().split()
        services = [psutil.Process(int(pid)) for pid in pids]
        scratch = scratch_of(services[0].pid)
        assert subprocess.check_output(["xrdcp", "--silent", url, "-"]) == b"served"
        starter.kill()

    deadline = time.monotonic() + 30
    while not all(map(has_ended, services)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    # Under root the emptied directory stays, because the server's account does not own it.
    if os.geteuid() == 0:
        scratch.rmdir()
    assert not scratch.exists()
    assert (tmp_path / "file").exists()


def test_leaving_the_context_leaves_nothing_behind(tmp_path):
    with Origin(tmp_path) as origin, Relay(origin) as relay:
        pids, scratch = [origin.pid, relay.pid], scratch_of(origin.pid)
        assert scratch.is_dir()
    assert not any(map(psutil.pid_exists, pids))
    assert not scratch.exists()
    assert not list(tmp_path.iterdir())


def test_an_interrupt_of_the_starter_does_not_reach_the_services(origin, relay):
    assert os.getpgrp() not in (os.getpgid(origin.pid), os.getpgid(relay.pid))
