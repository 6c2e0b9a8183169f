"""Starts and stops an xrootd process, whatever its role."""

import re
import shutil
import subprocess
import tempfile
import time
import weakref
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.network import loopback
from hepdeck_testbed.processes.confine import find_program, start_confined

_START_SECONDS = 60


class Xrootd(ABC):
    """Serves `directory` on loopback until it is stopped or this process ends."""

    def __init__(self, directory: Path) -> None:
        self.directory = Path(directory).absolute()
        self.port = 0
        """The port is chosen at the first start, and kept."""
        self._process: subprocess.Popen[bytes] | None = None
        self._remove_scratch: weakref.finalize[..., Xrootd] | None = None

    @abstractmethod
    def _configuration(self, scratch: Path) -> str:
        """Return the configuration file's text. In `scratch`, the link "export" leads to the served directory."""

    def _variables(self, scratch: Path) -> list[str]:  # noqa: ARG002
        """Return the variables for the server's environment, each as NAME=VALUE."""
        return []

    @property
    def pid(self) -> int | None:
        """The id of the server's process, while it runs."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def start(self) -> None:
        """Return once the server answers. Does nothing if it is running."""
        if self.pid is not None:
            return
        self.stop()
        self.directory.mkdir(parents=True, exist_ok=True)
        with loopback.listen(self.port) as probe:
            self.port = probe.getsockname()[1]
        # Not under TMPDIR: xrootd puts a Unix socket here, whose path must be short and free of spaces.
        scratch = Path(tempfile.mkdtemp(prefix="hepdeck-xrootd-", dir="/tmp"))
        self._remove_scratch = weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        # The configuration file cannot quote a path.
        (scratch / "export").symlink_to(self.directory)
        (scratch / "xrootd.cfg").write_text(self._configuration(scratch))
        try:
            command = [*self._variables(scratch), find_program("xrootd"), "-I", "v4", "-c", str(scratch / "xrootd.cfg")]
            self._process = start_confined(command, scratch, scratch / "log")
            _await_start(self._process, scratch / "log")
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """End the server at once, as a crash would. Open connections break."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
        if self._remove_scratch:
            self._remove_scratch()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _await_start(process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        ended = process.poll() is not None
        said = log.read_text(errors="replace")
        # The loader only warns about this, and xrootd would go on to listen at every address.
        if "cannot be preloaded" in said:
            raise ServiceError(f"xrootd cannot be kept to loopback. Is TMPDIR mounted noexec?\n{said}")
        if ended or time.monotonic() > deadline:
            raise ServiceError(f"xrootd did not start:\n{said}")
        if re.search(r"xrootd anon@\S+ initialization completed", said):
            return
        time.sleep(0.01)
