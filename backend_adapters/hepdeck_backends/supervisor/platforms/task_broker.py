"""The supervisor's side of runs on a platform: takes the kernels' tasks, holds results, and sends records back."""

import asyncio
import logging
import pickle
import time
from dataclasses import dataclass, field
from typing import Any

from distributed import Scheduler

from hepdeck_backends.adapters.platforms.platform import Platform, Seat, Work, record_of
from hepdeck_backends.supervisor.platforms.concurrency import Seats
from hepdeck_backends.supervisor.platforms.threads import Threads
from hepdeck_backends.supervisor.scheduler_plugin import Watcher
from hepdeck_backends.transport import dask_settings
from hepdeck_engine import versions
from hepdeck_engine.tasks import CheckTask, MergeTask, Task, describe
from hepdeck_model.errors import Error, RunError
from hepdeck_model.records import TaskRecord, WorkerSample
from hepdeck_model.text.urls import redact

logger = logging.getLogger(__name__)


@dataclass
class _Run:
    id: str
    work: Work[Any]
    results: dict[str, Any] = field(default_factory=dict)


class Desk:
    def __init__(
        self, platform: Platform[Any], seats: Seats, threads: Threads, scheduler: Scheduler, watcher: Watcher
    ) -> None:
        self._platform = platform
        self._seats = seats
        self._threads = threads
        self._scheduler = scheduler
        self._watcher = watcher
        self._runs: dict[str, _Run] = {}
        self._closings: dict[str, asyncio.Task[None]] = {}
        self._doing: dict[str, tuple[str, float]] = {}
        self._last_chunks: dict[str, TaskRecord] = {}
        scheduler.handlers.update(
            hepdeck_open=self._open,
            hepdeck_submit=self._submit,
            hepdeck_fetch=self._fetch,
            hepdeck_discard=self._discard,
            hepdeck_close=self._close,
        )

    async def _open(self, run: str, plan: bytes, kernel_versions: dict[str, str]) -> int:
        versions.check("The cluster", versions.without_root(), kernel_versions)
        work = await self._threads.call(self._platform.begin, pickle.loads(plan))
        self._runs[run] = _Run(run, work)
        return work.fan_in

    def _run(self, run: str) -> _Run:
        if run not in self._runs:
            raise RunError("The run has ended.")
        return self._runs[run]

    def _submit(self, run: str, task: bytes, workers: list[str]) -> str:
        self._threads.spawn(self._perform(self._run(run), pickle.loads(task), workers))
        return ""

    async def _fetch(self, run: str, task_id: str) -> bytes:
        return await self._threads.call(self._run(run).work.read, self._run(run).results[task_id])

    async def _discard(self, run: str, task_id: str) -> str:
        if (result := self._run(run).results.pop(task_id, None)) is not None:
            await self._threads.call(self._run(run).work.discard, result)
        return ""

    async def _perform(self, run: _Run, task: Task, workers: list[str]) -> None:
        inputs = [run.results.pop(name) for name in task.inputs] if isinstance(task, MergeTask) else []
        async with self._seats.taken(workers, is_urgent=isinstance(task, MergeTask | CheckTask)) as seat:
            if run.id not in self._runs:
                return
            began = time.time()
            self._doing[seat.name] = (describe(task), began)
            try:
                record, run.results[task.id] = await self._threads.call(run.work.perform, task, inputs, seat)
            except Exception as error:
                if run.id not in self._runs:
                    return
                if not isinstance(error, Error):
                    logger.exception("A task was lost.")
                why = str(error) if isinstance(error, Error) else repr(error)
                record = record_of(run.id, task, error=redact(f"Failed on {describe(task)}: {why}"))
            finally:
                del self._doing[seat.name]
            # By our clock. What the platform took on top shows as a gap before the task.
            seconds = min(record.seconds, time.time() - began)
            own = {"run": run.id, "id": task.id, "worker": seat.name, "started": time.time() - seconds}
            record = record.model_copy(update={**own, "seconds": seconds})
            if record.kind == "chunk" and record.cpu_seconds:
                self._last_chunks[seat.name] = record
            self._scheduler.log_event(dask_settings.TASKS, record.model_dump_json())

    def sample(self, seat: Seat) -> WorkerSample:
        doing, started = self._doing.get(seat.name, (None, None))
        like = self._last_chunks.get(seat.name) if doing else None
        like = like or TaskRecord(run="", id="", kind="other", worker=seat.name, started=0, seconds=0)
        now = {"address": seat.name, "cache": seat.cache, "time": time.time(), "task": doing, "task_started": started}
        return like.as_sample().model_copy(update=now)

    def close_abandoned(self) -> None:
        for run in self._runs.keys() - self._watcher.runs.keys():
            self._begin_closing(run)

    async def close(self) -> None:
        await asyncio.gather(*map(self._close, [*self._runs, *self._closings]))

    async def _close(self, run: str) -> str:
        self._begin_closing(run)
        if closing := self._closings.get(run):
            await asyncio.shield(closing)
        return ""

    def _begin_closing(self, run: str) -> None:
        if run in self._runs:
            self._closings[run] = asyncio.create_task(self._tidy(self._runs.pop(run)))

    async def _tidy(self, run: _Run) -> None:
        is_over = any(each.id == run.id and each.state in ("done", "failed") for each in self._watcher.history.runs())
        try:
            await self._threads.call(run.work.close, was_interrupted=not is_over)
        except Error as error:
            logger.warning("Cannot clear up after the run %s: %s", run.id, error)
        finally:
            del self._closings[run.id]
