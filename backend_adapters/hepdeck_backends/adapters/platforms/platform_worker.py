"""Runs tasks inside a process of the platform: a Spark Python worker, a Lambda container or an OSCAR job."""

import hashlib
import os
import pickle
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from hepdeck_backends.credentials import files
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.cluster_directory import birth
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache import plugin
from hepdeck_cache.tier import Tier
from hepdeck_engine import versions
from hepdeck_engine.tasks import Plan, Task
from hepdeck_engine.worker.slot import Slot
from hepdeck_model.errors import ClusterError, Error
from hepdeck_model.records import TaskRecord

_WATCH_SECONDS = 0.2
# Every version must use this prefix, so that it removes the credentials that a killed process of another has left.
_DIRECTORY_PREFIX = "post-"


class PlatformWorker:
    """Does a worker's job. Between tasks, none of the user's credentials, headers or files stays on its disk."""

    def __init__(self, temporary: Path) -> None:
        """Platform workers with the same `temporary` directory share one runner parent."""
        # Cling looks for the compiler on PATH.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        shared = temporary / f"hepdeck-{os.geteuid()}"
        shared.mkdir(mode=0o700, exist_ok=True)
        if (status := shared.lstat()).st_uid != os.geteuid() or status.st_mode & 0o077:
            raise ClusterError(f"{shared} must be a directory of the worker's own, with mode 700.")
        for other in shared.glob(f"{_DIRECTORY_PREFIX}*"):  # left by a process that was killed during a task
            if not _is_alive(*other.name.split("-")[1:3]):
                shutil.rmtree(other, ignore_errors=True)
        own = f"{_DIRECTORY_PREFIX}{os.getpid()}-{birth(psutil.Process()):.2f}-"
        self._directory = Path(tempfile.mkdtemp(prefix=own, dir=shared))
        self._slot = Slot("A worker", shared, self._directory / "slot", self._environment)
        self._configured_for: tuple[WorkerLaunch, str, int] | None = None
        self._credential_variables: dict[str, str] = {}

    def configure(self, launch: WorkerLaunch, node: str, number: int) -> None:
        """Choose the caches, before any task. `node` and `number` fill in {node} and {worker}."""
        if self._configured_for != (launch, node, number):
            stores = launch.stores_at(node, number, self._directory)
            self._cache, self._reuse = stores.cache, stores.reuse
            self._reuse_variables = stores.reuse_variables
            self._configured_for = (launch, node, number)

    def start(self) -> None:
        self._slot.start()

    def run(
        self, plan: Plan, task: Task, inputs: list[bytes], credentials: Contents, must_stop: Callable[[], bool] = bool
    ) -> tuple[TaskRecord, bytes]:
        """Run the task. Raises a TaskCancelledError soon after `must_stop` returns true."""
        with self._with_credentials(credentials), self._cancelling_when(must_stop):
            self.start()
            versions.check(self._slot.name, self._slot.versions, plan.versions)
            try:
                return self._slot.run(plan, task, inputs)
            finally:
                self._slot.remove_files()

    @contextmanager
    def reading_in_process(self, credentials: Contents) -> Iterator[None]:
        """Give this process a runner's environment, permanently, so that a task without ROOT needs no runner."""
        with self._with_credentials(credentials):
            os.environ.update(self._environment(self._directory / "counters"))
            yield

    def run_cache_operation(self, request: bytes) -> bytes:
        """Run a pickled (tier kind, operation, arguments). Return the pickled list of its results, or its Error."""
        kind, operation, arguments = pickle.loads(request)
        tiers: list[Tier] = [*self._cache.tiers, *([self._reuse] if self._reuse else [])]
        try:
            return pickle.dumps(list(operation(next(tier for tier in tiers if tier.kind == kind), *arguments)))
        except Error as error:
            return pickle.dumps(error)

    def close(self) -> None:
        self._slot.close()
        shutil.rmtree(self._directory, ignore_errors=True)

    def _environment(self, counters: Path) -> dict[str, str]:
        return plugin.environment(self._cache, counters) | self._reuse_variables | self._credential_variables

    @contextmanager
    def _with_credentials(self, credentials: Contents) -> Iterator[None]:
        directory = self._directory / "credentials"
        try:
            self._credential_variables = files.write(directory, credentials, {})
            if credentials:
                self._credential_variables[files.EDITION] = hashlib.sha256(
                    repr(sorted(credentials.items())).encode()
                ).hexdigest()
            if "token" in credentials:
                self._credential_variables["BEARER_TOKEN"] = ""
            yield
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    @contextmanager
    def _cancelling_when(self, must_stop: Callable[[], bool]) -> Iterator[None]:
        is_over = threading.Event()

        def watch() -> None:
            while not is_over.wait(_WATCH_SECONDS):
                if (busy := self._slot.busy) and not is_over.is_set() and must_stop():
                    self._slot.cancel(busy)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()


def _is_alive(pid: str, born: str) -> bool:
    """Check the process's start time too, since a restarted container reuses the same process ids."""
    try:
        return abs(birth(psutil.Process(int(pid))) - float(born)) < 1
    except (psutil.NoSuchProcess, ValueError):
        return False
