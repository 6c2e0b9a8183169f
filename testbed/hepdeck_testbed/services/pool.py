"""What the testbed's batch systems have in common: private daemons, and the variables that lead clients to them."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network.hosts import Hosts

_START_SECONDS = 90


def free_ports(count: int) -> list[int]:
    with ExitStack() as probes:
        return [probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Pool(ABC):
    """Runs inside `with`, and never longer than this process. Raises ServiceError if it cannot start."""

    commands: Path
    """The directory of the batch system's client commands."""
    settings: dict[str, str]
    """The variables that the client commands need."""

    def __init__(self, hosts: Hosts | None = None) -> None:
        """Fetches the batch system, which has to happen before `hosts` is entered. Without them, it uses loopback."""
        self.hosts = hosts
        self._tree = self._unpack()
        self._watchdogs: list[int] = []

    @abstractmethod
    def _unpack(self) -> Path: ...

    @abstractmethod
    def _start(self, scratch: Path) -> None:
        """Set `commands` and `settings`, and call `_start_daemons`."""

    @property
    def environment(self) -> dict[str, str]:
        return {**self.settings, "PATH": os.pathsep.join([str(self.commands), *os.get_exec_path()])}

    def run(self, command: str, *arguments: str) -> str:
        """Run a client command, and return its output."""
        done = subprocess.run(
            [self.commands / command, *arguments],
            env={**os.environ, **self.environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )
        if done.returncode:
            raise ServiceError(f"{command} failed: {done.stderr or done.stdout}")
        return done.stdout

    @contextmanager
    def paused(self, daemon: str) -> Iterator[None]:
        """Stop the pool's processes of this name from running, so that their clients get no answer."""
        family = (each for watchdog in self._watchdogs for each in psutil.Process(watchdog).children(recursive=True))
        with ExitStack() as stack:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    if process.name() == daemon:
                        process.suspend()
                        stack.callback(process.resume)
            yield

    def _start_daemons(self, daemons: list[list[str]], is_ready: Callable[[], bool]) -> None:
        log = self._stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))  # noqa: SIM115
        watchdog = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "hepdeck_testbed.processes.watchdog",
                str(os.getpid()),
                self._scratch,
                json.dumps(daemons),
            ],
            cwd=self._scratch,
            env={"PATH": "/usr/bin:/bin", **self.settings},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        self._watchdogs.append(watchdog.pid)
        self._stack.callback(watchdog.wait)
        self._stack.callback(watchdog.terminate)
        deadline = time.monotonic() + _START_SECONDS
        while watchdog.poll() is None and time.monotonic() < deadline:
            with suppress(ServiceError, subprocess.TimeoutExpired, FileNotFoundError):  # its files may be gone
                if is_ready():
                    return
            time.sleep(0.2)
        log.seek(0)
        raise ServiceError(f"{type(self).__name__} did not start:\n{log.read()[-4000:]}")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._stack = stack
            # Not under TMPDIR: there are Unix sockets in it, whose paths must be short.
            self._scratch = Path(tempfile.mkdtemp(prefix=f"hepdeck-{type(self).__name__.lower()}-", dir="/tmp"))
            stack.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            self._start(self._scratch)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
