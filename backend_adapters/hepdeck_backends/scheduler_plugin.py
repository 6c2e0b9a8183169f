"""Follows the runs and workers of a Dask scheduler."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

from distributed import Scheduler, SchedulerPlugin

from hepdeck_backends import dask_settings, run_store
from hepdeck_backends.history import History
from hepdeck_model.errors import RunError
from hepdeck_model.records import RunRecord, TaskRecord, WorkerSample

logger = logging.getLogger(__name__)


@dataclass
class _ActiveRun:
    client: str
    plan: bytes
    record: RunRecord | None = None
    tasks: list[TaskRecord] = field(default_factory=list)


class Watcher(SchedulerPlugin):
    name = "hepdeck"

    def __init__(self) -> None:
        self.history = History()
        self.ready: set[str] = set()
        self.runs: dict[str, _ActiveRun] = {}

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        scheduler.handlers.update(hepdeck_begin=self._begin, hepdeck_plan=self._plan, hepdeck_activity=self._activity)

    def _begin(self, run: str, client: str, plan: bytes) -> None:
        self.runs[run] = _ActiveRun(client, plan)

    def _plan(self, run: str) -> bytes:
        if run not in self.runs:
            raise RunError("The run has ended.")
        return self.runs[run].plan

    def _activity(self, cursor: int) -> str:
        return self.history.since(cursor).model_dump_json()

    def log_event(self, topic: str, msg: Any) -> None:
        if topic == dask_settings.SAMPLES:
            sample = WorkerSample.model_validate_json(msg)
            self.history.add(sample)
            if sample.ready and sample.worker in self._scheduler.aliases:
                self.ready.add(sample.worker)
        elif topic == dask_settings.TASKS:
            task = TaskRecord.model_validate_json(msg)
            self.history.add(task)
            if task.run in self.runs:
                self.runs[task.run].tasks.append(task)
        elif topic == dask_settings.RUNS:
            self._update(RunRecord.model_validate_json(msg))

    def remove_worker(self, scheduler: Scheduler, worker: str, **kwargs: Any) -> None:  # noqa: ARG002
        self.ready &= {str(state.name) for state in scheduler.workers.values()}

    def remove_client(self, scheduler: Scheduler, client: str) -> None:  # noqa: ARG002
        self.abandon("Its kernel ended or disconnected.", client)

    def abandon(self, why: str, client: str | None = None) -> None:
        """End the records of runs that will not end their own: those of `client`, or all."""
        for run_id, run in list(self.runs.items()):
            if client in (None, run.client):
                if run.record:
                    changes = {"state": "cancelled", "error": why, "seconds": time.time() - run.record.started}
                    self._update(run.record.model_copy(update=changes))
                self.runs.pop(run_id, None)

    def _update(self, record: RunRecord) -> None:
        if record.id not in self.runs:
            return
        self.history.add(record)
        self.runs[record.id].record = record
        if record.state != "running":
            try:
                run_store.save(run_store.StoredRun(run=record, tasks=self.runs.pop(record.id).tasks))
            except OSError as error:
                logger.warning("Cannot store the record of run %s: %s", record.id, error)
