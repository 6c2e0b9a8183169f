"""One daemon under a watchdog, so that neither it nor anything that it starts outlives this process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import psutil

from hepdeck_testbed.errors import ServiceError

_START_SECONDS = 120


class Daemon:
    """Runs `command` inside `with`, in the folder of its `log`, and with no variables but `environment`."""

    def __init__(self, command: list[str], environment: Mapping[str, str], log: Path) -> None:
        self.command = command
        self.environment = environment
        self.log = log

    def __enter__(self) -> Self:
        keeping = [str(os.getpid()), tempfile.mkdtemp(prefix="hepdeck-daemon-"), json.dumps([self.command])]
        with self.log.open("ab") as output:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", "-m", "hepdeck_testbed.processes.watchdog", *keeping],
                cwd=self.log.parent,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.terminate()
        self._watchdog.wait()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the daemon from running, so that its clients get no answer."""
        (process,) = psutil.Process(self._watchdog.pid).children()
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        """Raises, with the end of the log, if the daemon ends first or takes too long."""
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if self._watchdog.poll() is not None or time.monotonic() > deadline:
                raise ServiceError(
                    f"{self.log.stem} did not get ready:\n{self.log.read_text(errors='replace')[-4000:]}"
                )
            time.sleep(0.1)
