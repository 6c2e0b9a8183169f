"""Workers as processes on the supervisor's own machine."""

import asyncio
import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

from distributed import Scheduler
from pydantic import Field

from hepdeck_backends.backend import Backend, Trouble
from hepdeck_backends.directory import ClusterDirectory
from hepdeck_backends.launch import WorkerLaunch
from hepdeck_model.clusters import ClusterOptions

# More than one for each core pays while workers wait for the network; far more would only exhaust a shared machine.
_MAX_WORKERS = max(8, 4 * len(os.sched_getaffinity(0)))
_MAX_FAILED_STARTS = 3
_GRACE = 5


class LocalOptions(ClusterOptions):
    workers: int = Field(2, ge=0, le=_MAX_WORKERS, title="Workers", description="Each uses one core.")


@dataclass
class _Worker:
    process: subprocess.Popen[bytes] | None = None
    was_ready: bool = False
    failed_starts: int = 0
    not_before: float = 0.0
    last_words: str = ""


class LocalBackend(Backend):
    title = "Local"
    Options = LocalOptions

    def __init__(self, scheduler: Scheduler, directory: ClusterDirectory, launch: WorkerLaunch) -> None:
        super().__init__(scheduler, directory, launch)
        self._workers: dict[str, _Worker] = {}

    async def scale(self, workers: int) -> None:
        names = [f"worker-{number}" for number in range(1, workers + 1)]
        surplus = {name: worker for name, worker in self._workers.items() if name not in names}
        self._workers = {name: _Worker(self._workers.get(name, _Worker()).process) for name in names}
        await self.poll(set())
        if connected := [name for name in surplus if name in self.scheduler.aliases]:
            # Hands their partial results to the workers that stay. What cannot be moved is computed again.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.scheduler.retire_workers(names=connected), _GRACE)
        await asyncio.gather(*map(_end, surplus.values()))

    async def poll(self, ready: set[str]) -> None:
        for name, worker in self._workers.items():
            if worker.process and worker.process.poll() is not None:
                self._note_death(name, worker, worker.process.returncode)
            elif worker.process and name in ready:
                worker.was_ready, worker.failed_starts = True, 0
            if (
                not worker.process
                and worker.failed_starts < _MAX_FAILED_STARTS
                and time.monotonic() >= worker.not_before
            ):
                with self.directory.log(name).open("ab") as log:
                    worker.process = _spawn(self.launch.command(name), log.fileno())
        worst = max(self._workers.values(), key=lambda worker: worker.failed_starts, default=_Worker())
        given_up = worst.failed_starts >= _MAX_FAILED_STARTS
        self.trouble = Trouble(worst.last_words, given_up) if worst.failed_starts else None

    def _note_death(self, name: str, worker: _Worker, exit_code: int) -> None:
        if not worker.was_ready:
            worker.failed_starts += 1
            worker.not_before = time.monotonic() + worker.failed_starts
            worker.last_words = f"{name} did not start (exit code {exit_code}):\n{self.directory.log_tail(name, 8)}"
        worker.process, worker.was_ready = None, False

    async def close(self) -> None:
        workers, self._workers = self._workers, {}
        await asyncio.gather(*map(_end, workers.values()))


def _spawn(command: list[str], log: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


async def _end(worker: _Worker) -> None:
    if process := worker.process:
        process.terminate()
        try:
            await asyncio.to_thread(process.wait, _GRACE)
        except subprocess.TimeoutExpired:
            process.kill()
            await asyncio.to_thread(process.wait)
