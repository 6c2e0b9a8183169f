"""Joins a Dask worker to the engine: hands it tasks, passes cancellations on, and samples it every second."""

import pickle
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil
from distributed import Reschedule, Worker, WorkerPlugin, get_worker
from distributed.utils import sync
from tornado.ioloop import PeriodicCallback

from hepdeck_backends import dask_settings
from hepdeck_cache import counters
from hepdeck_engine.runners.slot import Slot, TaskCancelledError
from hepdeck_engine.tasks import Plan, describe
from hepdeck_model.errors import RunError
from hepdeck_model.records import IoCounters, WorkerSample


def task_key(run: str, task_id: str) -> tuple[str, str]:
    """Dask groups tasks by the first part, and holds back a group that is larger than the cluster."""
    kind, _, which = task_id.partition("-")
    return f"{kind}-{run}", which


def run_task(run: str, task: bytes, *inputs: bytes) -> bytes:
    """What Dask runs. To the scheduler, tasks and results are only bytes."""
    worker = get_worker()
    plugin = worker.plugins[SlotPlugin.name]
    assert isinstance(plugin, SlotPlugin)
    try:
        record, result = plugin.slot.run(_plan(worker, run), pickle.loads(task), list(inputs))
    except TaskCancelledError:
        raise Reschedule from None  # Dask drops this, unless it has come to want the task again
    worker.log_event(dask_settings.TASKS, record.model_dump_json())
    if record.error:
        raise RunError(record.error)
    return result


@lru_cache(maxsize=4)
def _plan(worker: Worker, run: str) -> Plan:
    """Not a dependency of the tasks, since Dask would then place them all on the worker that holds it."""
    plan: Plan = pickle.loads(sync(worker.loop, worker.scheduler.hepdeck_plan, run=run))
    return plan


@dataclass(frozen=True)
class _Totals:
    time: float
    cpu: float
    io: IoCounters
    transferred: int


class SlotPlugin(WorkerPlugin):
    name = "hepdeck"

    def __init__(self, slot: Slot, counters_file: Path) -> None:
        self.slot = slot
        self._counters_file = counters_file
        self._process = psutil.Process()

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        self._last = self._totals(self.slot.usage()[0])
        worker.periodic_callbacks["hepdeck"] = sampler = PeriodicCallback(self._sample, 1000)
        sampler.start()

    def teardown(self, worker: Worker) -> None:  # noqa: ARG002
        if busy := self.slot.busy:
            self.slot.cancel(busy)

    def transition(self, key: Any, start: str, finish: str, **kwargs: Any) -> None:  # noqa: ARG002
        self._cancel_if_unwanted()

    def _cancel_if_unwanted(self) -> None:
        """Dask cannot interrupt a task. It only marks it as cancelled, and waits."""
        if busy := self.slot.busy:
            state = self._worker.state.tasks.get(task_key(busy.run, busy.task.id))
            if state and state.state == "cancelled":
                self.slot.cancel(busy)

    def _totals(self, runner_cpu: float) -> _Totals:
        return _Totals(
            time=time.monotonic(),
            cpu=runner_cpu + sum(self._process.cpu_times()[:2]),
            io=counters.read(self._counters_file),
            transferred=self._worker.transfer_outgoing_bytes_total,
        )

    def _sample(self) -> None:
        self._cancel_if_unwanted()  # for a task that was cancelled before it reached the slot
        runner_cpu, runner_memory = self.slot.usage()
        last, now = self._last, self._totals(runner_cpu)
        self._last = now
        seconds, io, busy = now.time - last.time, now.io.minus(last.io), self.slot.busy
        sample = WorkerSample(
            worker=str(self._worker.name),
            time=time.time(),
            ready=self.slot.ready,
            cpu=(now.cpu - last.cpu) / seconds,
            memory=runner_memory + self._process.memory_info().rss,
            cache_rate=io.bytes_from_cache / seconds,
            origin_rate=io.bytes_from_origin / seconds,
            network_rate=(io.bytes_from_origin + io.bytes_checked + now.transferred - last.transferred) / seconds,
            task=describe(busy.task) if busy else None,
            task_started=busy.started if busy else None,
        )
        self._worker.log_event(dask_settings.SAMPLES, sample.model_dump_json())
