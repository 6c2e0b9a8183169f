"""Backends whose jobs are child processes of the supervisor."""

import asyncio
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from hepdeck_backends.adapters.backend import JobBackend, JobReport
from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS, without_secrets
from hepdeck_backends.state.launch import Job
from hepdeck_model.clusters import ScalableOptions
from hepdeck_model.errors import ClusterError

_GRACE = 5


@dataclass(frozen=True)
class _Child:
    job: Job
    process: subprocess.Popen[bytes]


class ProcessBackend[O: ScalableOptions](JobBackend[O]):
    poll_seconds = 1

    @cached_property
    def _children(self) -> dict[str, _Child]:
        return {}

    async def spawn(self, job: Job, command: list[str], stdin_bytes: bytes | None = None) -> str:
        """Start the job, and return its id. With `stdin_bytes`, its input stays open, and closing that ends it."""
        stdin = subprocess.DEVNULL if stdin_bytes is None else subprocess.PIPE
        environment = without_secrets(keeping=STORAGE_KEYS)
        try:
            with self.files.log(job.name).open("ab") as log:
                process = subprocess.Popen(command, stdin=stdin, stdout=log, stderr=log, env=environment)  # noqa: ASYNC220
        except OSError as error:
            raise ClusterError(f"Cannot run {command[0]}: {error}") from None
        self._children[str(process.pid)] = _Child(job, process)
        if stdin_bytes and process.stdin:
            with suppress(BrokenPipeError):  # it has ended already, and `query` will say how
                await asyncio.to_thread(process.stdin.write, stdin_bytes)
                await asyncio.to_thread(process.stdin.flush)
        return str(process.pid)

    def report(self, job: Job, exit_code: int | None) -> JobReport:  # noqa: ARG002
        if exit_code is None:
            return JobReport("running")
        if exit_code < 0:
            return JobReport("ended", reason=signal.strsignal(-exit_code))
        return JobReport("ended", exit_code=exit_code)

    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        return {pid: self.report(self._children[pid].job, self._children[pid].process.poll()) for pid in ids}

    async def cancel(self, ids: Sequence[str]) -> None:
        await asyncio.gather(*(_end(self._children[pid].process) for pid in ids if pid in self._children))
        for pid in ids:
            self._children.pop(pid, None)

    async def stop_own_processes(self) -> None:
        await self.cancel(list(self._children))

    async def cancel_all(self) -> None:
        """A supervisor leaves no job, also if it dies: each ends when its input or its scheduler is lost."""


async def _end(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        with suppress(BrokenPipeError):
            process.stdin.close()
    else:
        process.terminate()
    # Poll here, not in a thread: with more jobs than the pool has threads, the waits would add up.
    with suppress(TimeoutError):
        async with asyncio.timeout(_GRACE):
            while process.poll() is None:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    process.kill()
    await asyncio.to_thread(process.wait)
