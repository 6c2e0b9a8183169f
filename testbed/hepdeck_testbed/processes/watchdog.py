"""Runs daemons for as long as their starter lives. Its arguments are STARTER, SCRATCH and COMMANDS.

When the starter or a daemon ends, or on SIGTERM, it kills the daemons and all that they started, and removes SCRATCH.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def _reap() -> set[int]:
    ended = set()
    with suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.add(pid)
    return ended


def main() -> None:
    starter, scratch, commands = sys.argv[1:]
    # A batch system detaches its jobs from itself. This way they become our children, and not init's.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        daemons = [subprocess.Popen(command) for command in json.loads(commands)]
        while os.getppid() == int(starter) and not stop.wait(0.2):
            if _reap().intersection(daemon.pid for daemon in daemons):
                break
    finally:
        while descendants := psutil.Process().children(recursive=True):
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            _reap()
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
