"""The supervisor's side of runs on a platform: takes the kernels' tasks, holds results, and sends records back."""

import asyncio
import logging
import pickle
import time
from dataclasses import dataclass, field
from typing import Any

from distributed import Scheduler

from hepdeck_backends.adapters.platforms.platform import ConcurrencySlot, Platform, PlatformRun, record_of
from hepdeck_backends.supervisor.platforms.concurrency import SlotAllocator
from hepdeck_backends.supervisor.platforms.threads import Threads
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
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
    platform_run: PlatformRun[Any]
    results: dict[str, Any] = field(default_factory=dict)


class TaskBroker:
    def __init__(
        self,
        platform: Platform[Any],
        slots: SlotAllocator,
        threads: Threads,
        scheduler: Scheduler,
        monitor: ClusterMonitor,
    ) -> None:
        self._platform = platform
        self._slots = slots
        self._threads = threads
        self._scheduler = scheduler
        self._monitor = monitor
        self._runs: dict[str, _Run] = {}
        self._closings: dict[str, asyncio.Task[None]] = {}
        self._running: dict[str, tuple[str, float]] = {}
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
        platform_run = await self._threads.call(self._platform.begin, pickle.loads(plan))
        self._runs[run] = _Run(run, platform_run)
        return platform_run.fan_in

    def _run(self, run: str) -> _Run:
        if run not in self._runs:
            raise RunError("The run has ended.")
        return self._runs[run]

    def _submit(self, run: str, task: bytes, workers: list[str]) -> str:
        self._threads.spawn(self._run_task(self._run(run), pickle.loads(task), workers))
        return ""

    async def _fetch(self, run: str, task_id: str) -> bytes:
        return await self._threads.call(self._run(run).platform_run.read, self._run(run).results[task_id])

    async def _discard(self, run: str, task_id: str) -> str:
        if (result := self._run(run).results.pop(task_id, None)) is not None:
            await self._threads.call(self._run(run).platform_run.discard, result)
        return ""

    async def _run_task(self, run: _Run, task: Task, workers: list[str]) -> None:
        inputs = [run.results.pop(name) for name in task.inputs] if isinstance(task, MergeTask) else []
        async with self._slots.acquire(workers, is_urgent=isinstance(task, MergeTask | CheckTask)) as slot:
            if run.id not in self._runs:
                return
            began = time.time()
            self._running[slot.name] = (describe(task), began)
            try:
                record, run.results[task.id] = await self._threads.call(run.platform_run.run_task, task, inputs, slot)
            except Exception as error:
                if run.id not in self._runs:
                    return
                if not isinstance(error, Error):
                    logger.exception("A task was lost.")
                why = str(error) if isinstance(error, Error) else repr(error)
                record = record_of(run.id, task, error=redact(f"Failed on {describe(task)}: {why}"))
            finally:
                del self._running[slot.name]
            # Time the task by the supervisor's clock. The platform's overhead shows as a gap before the task.
            seconds = min(record.seconds, time.time() - began)
            own = {"run": run.id, "id": task.id, "worker": slot.name, "started": time.time() - seconds}
            record = record.model_copy(update={**own, "seconds": seconds})
            if record.kind == "chunk" and record.cpu_seconds:
                self._last_chunks[slot.name] = record
            self._scheduler.log_event(dask_settings.TASKS, record.model_dump_json())

    def sample(self, slot: ConcurrencySlot) -> WorkerSample:
        doing, started = self._running.get(slot.name, (None, None))
        previous = self._last_chunks.get(slot.name) if doing else None
        previous = previous or TaskRecord(run="", id="", kind="other", worker=slot.name, started=0, seconds=0)
        now = {"address": slot.name, "cache": slot.cache, "time": time.time(), "task": doing, "task_started": started}
        return previous.as_sample().model_copy(update=now)

    def close_abandoned(self) -> None:
        for run in self._runs.keys() - self._monitor.runs.keys():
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
            self._closings[run] = asyncio.create_task(self._clean_up(self._runs.pop(run)))

    async def _clean_up(self, run: _Run) -> None:
        record = self._monitor.metrics.run(run.id)
        is_over = record is not None and record.state in ("done", "failed")
        try:
            await self._threads.call(run.platform_run.close, was_interrupted=not is_over)
        except Error as error:
            logger.warning("Cannot clear up after the run %s: %s", run.id, error)
        finally:
            del self._closings[run.id]
