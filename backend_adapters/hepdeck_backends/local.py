"""Workers as processes on the supervisor's own machine, each a job of its own."""

import asyncio
import os
import shlex
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import Field

from hepdeck_backends.backend import JobBackend, JobReport
from hepdeck_backends.launch import Job
from hepdeck_model.clusters import ScalableOptions

# More than one for each core pays while workers wait for the network; far more would only exhaust a shared machine.
_MAX_WORKERS = max(8, 4 * len(os.sched_getaffinity(0)))
_GRACE = 5


class LocalOptions(ScalableOptions):
    workers: int = Field(2, ge=0, le=_MAX_WORKERS, title="Workers", description="Each uses one core.")


class LocalBackend(JobBackend[LocalOptions]):
    title = "Local"
    Options = LocalOptions
    is_local = True
    poll_seconds = 1

    @cached_property
    def _processes(self) -> dict[str, subprocess.Popen[bytes]]:
        return {}

    def script(self, job: Job) -> str:
        if self.site.setup or self.site.wrapper or self.site.python:
            return job.bash(self.site, shlex.quote(str(self.files.tls_file)), shlex.quote(socket.gethostname()))
        # Straight in the supervisor's working directory, so that all workers share one start of ROOT.
        (number,) = job.workers
        command = job.launch.worker_command(number, self.files.tls_file, Path(), socket.gethostname())
        return f"exec {shlex.join(command)}\n"

    async def submit(self, job: Job) -> str:
        with self.files.log(job.name).open("ab") as log:
            process = _spawn(self.script(job), log.fileno())
        self._processes[str(process.pid)] = process
        return str(process.pid)

    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        return {pid: _report(self._processes[pid].poll()) for pid in ids}

    async def cancel(self, ids: Sequence[str]) -> None:
        await asyncio.gather(*(_end(self._processes.pop(pid)) for pid in ids if pid in self._processes))

    async def cancel_all(self) -> None:
        """After a dead supervisor there is nothing to do: workers end when they lose the scheduler."""
        await self.cancel(list(self._processes))


def _spawn(script: str, log: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["bash", "-c", script], stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def _report(exit_code: int | None) -> JobReport:
    if exit_code is None:
        return JobReport("running")
    if exit_code < 0:
        return JobReport("ended", reason=signal.strsignal(-exit_code))
    return JobReport("ended", exit_code=exit_code)


async def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        await asyncio.to_thread(process.wait, _GRACE)
    except subprocess.TimeoutExpired:
        process.kill()
        await asyncio.to_thread(process.wait)
