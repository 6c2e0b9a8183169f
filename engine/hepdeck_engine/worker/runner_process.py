"""A worker's connection to one runner."""

import ctypes
import fcntl
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from pathlib import Path

import psutil

from hepdeck_engine.definitions import Definition
from hepdeck_engine.tasks import Outcome, Plan, Task
from hepdeck_model.errors import ClusterError

_PARENT_ENVIRONMENT = {
    # Only the forking thread lives on in a child, so the parent must have no other.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
}
# Event loops take a third less time than with Cling's default. The second flag keeps a null pointer a crash, where
# the optimiser might drop the access and let a result through. The last undoes ROOT's choice of the quick register
# allocator, which keeps most values on the stack.
_CLING_ARGUMENTS = "-O2 -fno-delete-null-pointer-checks -mllvm -optimize-regalloc=1"
MAX_MESSAGE = 65536
_MAX_OUTPUT = 64_000
_MFD_CLOEXEC = 1


class Runner:
    """Starts a runner. That waits for the job's runner parent, and starts the parent if there is none."""

    def __init__(self, job_directory: Path, scratch: Path, environment: Mapping[str, str]) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="runner-", dir=scratch, ignore_cleanup_errors=True)
        # The output stays in memory, since ROOT prints URLs with their tokens. conda's Python lacks os.memfd_create.
        memory = ctypes.CDLL(None).memfd_create(b"runner-output", _MFD_CLOEXEC)
        self._output = os.fdopen(memory, "a+b", buffering=0)
        fcntl.fcntl(self._output, fcntl.F_SETFL, os.O_APPEND)
        self.environment = environment
        self._killed = False
        self._files: set[str] = set()
        self._defined: set[Definition] = set()
        self._plan: Plan | None = None
        self._channel, theirs = Pipe()
        self._parent = _connect(job_directory)
        request = json.dumps({**environment, "PWD": self._directory.name}).encode()
        try:
            with theirs:
                socket.send_fds(self._parent, [request], [theirs.fileno(), self._output.fileno()])
            pid, self.versions = json.loads(self._parent.recv(4096))
            self.process = psutil.Process(pid)
        except (OSError, ValueError, psutil.Error):
            self.end()
            raise ClusterError("ROOT did not start on this worker.") from None
        self.code: str | None = None
        """The digest of the user's code that the runner has loaded."""
        self.kernel: str | None = None
        """The kernel that the code has come from."""

    def run(self, plan: Plan, task: Task, inputs: list[bytes]) -> Outcome | None:
        """Return the task's outcome, or None if the runner has died."""
        for name, content in (*plan.code.files, *(file for each in plan.definitions for file in each.files)):
            if name not in self._files:
                (path := Path(self._directory.name, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                self._files.add(name)
        try:
            new_plan = None if plan is self._plan else plan.without_code(self._defined)
            self._channel.send((plan.code if self.code is None else None, new_plan, task, inputs))
            self._defined.update(plan.definitions if new_plan else ())
            self._plan = plan
            self.code, self.kernel = plan.code.digest, plan.code.kernel
            outcome: Outcome = self._channel.recv()
            return replace(outcome, partial=self._channel.recv_bytes())
        except (EOFError, OSError):
            return None

    def remove_files(self) -> None:
        while self._files:
            Path(self._directory.name, self._files.pop()).unlink(missing_ok=True)

    def alive(self) -> bool:
        """Whether the runner lives.

        Call it between tasks: an idle runner sends nothing, so input means that it ended.
        """
        return not (self._killed or self._channel.poll())

    def take_output(self) -> str:
        """Return the end of what the runner has printed since the last call."""
        size = self._output.seek(0, os.SEEK_END)
        text = os.pread(self._output.fileno(), _MAX_OUTPUT, max(0, size - _MAX_OUTPUT)).decode(errors="replace")
        self._output.truncate(0)
        return text.partition("\n")[2] if size > _MAX_OUTPUT else text

    def kill(self) -> None:
        """Kill the runner. Any thread may call this."""
        self._killed = True
        with suppress(psutil.Error):
            self.process.kill()

    def end(self) -> int | None:
        """Free the runner, and return its exit code: negative for a signal, None if its parent is gone too."""
        with self._parent, self._channel, self._output, self._directory, suppress(OSError, ValueError):
            self._parent.shutdown(socket.SHUT_WR)
            return int(self._parent.recv(64))
        return None


def compile_ahead(job_directory: Path, sources: Mapping[str, str] | None) -> None:
    """Have the runner parent compile some loops, or else what RDataFrame's loop needs. This does not wait for it.

    Every runner that the job's workers start from then on has that code.
    """
    with suppress(OSError), _connect(job_directory) as parent:
        if len(message := json.dumps(sources).encode()) <= MAX_MESSAGE:
            parent.send(message)


def _connect(job_directory: Path) -> socket.socket:
    directory = os.open(job_directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        # A socket's path holds 107 bytes, and batch systems' scratch paths can be longer.
        address = f"/proc/self/fd/{directory}/runners"
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if connection.connect_ex(address) != 0:
            Path(address).unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(address)
                listener.listen(socket.SOMAXCONN)
                connection.connect(address)
                _start_parent(listener, job_directory)
        return connection
    finally:
        os.close(directory)


def _start_parent(listener: socket.socket, job_directory: Path) -> None:
    parent = subprocess.Popen(
        [sys.executable, "-P", "-m", "hepdeck_engine.runner_parent", str(listener.fileno())],
        pass_fds=[listener.fileno()],
        stdin=subprocess.DEVNULL,
        cwd=job_directory,
        env={
            **os.environ,
            **_PARENT_ENVIRONMENT,
            "EXTRA_CLING_ARGS": f"{_CLING_ARGUMENTS} {os.environ.get('EXTRA_CLING_ARGS', '')}".strip(),
        },
    )
    threading.Thread(target=parent.wait, daemon=True).start()
