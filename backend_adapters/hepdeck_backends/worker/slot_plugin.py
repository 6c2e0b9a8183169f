"""Joins a Dask worker to the engine: gives it a slot for each thread, passes cancellations on, and samples it."""

import asyncio
import os
import pickle
import shutil
import socket
import tempfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil
from distributed import Reschedule, Worker, WorkerPlugin, get_worker
from distributed.utils import sync
from tornado.ioloop import PeriodicCallback

from hepdeck_backends.credentials.files import VARIABLES
from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.worker.other_tasks import OtherToolTasks
from hepdeck_backends.worker.sampler import Overhead, Sampler
from hepdeck_cache import plugin, spec
from hepdeck_engine import versions
from hepdeck_engine.tasks import BatchTask, CheckTask, MergeTask, Plan, Task, chunks_in
from hepdeck_engine.worker.slot import Slot, TaskCancelledError
from hepdeck_model.errors import RunError
from hepdeck_model.records import TaskRecord

# The kernel merges a result of this size sooner than it could send a worker the task of merging it.
_DELIVERED_BYTES = 128_000
_DELIVERED_BATCH_BYTES = 1_000_000

type TierOperation[T] = Callable[..., Iterable[T]]
"""A function of `hepdeck_cache.maintenance`, whose first argument is a tier."""


def task_key(run: str, task: Task) -> tuple[str, str]:
    """Return a task's Dask key. Dask groups by its first part, and queues a group that is larger than the cluster."""
    kind, _, which = task.id.partition("-")
    return f"{kind}-{run}", f"{which}/{task.attempt}"


def run_task(run: str, kernel_versions: dict[str, str], task: bytes, *inputs: bytes | None) -> bytes | None:
    """Run one of the engine's tasks for Dask. To the scheduler, tasks and results are only bytes.

    The result is None for a task that Dask runs again only as an input of a merge that has a checkpoint.

    The function's name and first two arguments must never change, so that any worker can report a version mismatch.
    """
    worker = get_worker()
    slots = worker.plugins.get(SlotPlugin.name)
    if not isinstance(slots, SlotPlugin):
        raise RunError(f"hepdeck is not attached to the worker {worker.name}.")
    key = worker.get_current_task()
    if None in inputs or (worker.state.tasks[key].annotations or {}).get(dask_settings.CHECKPOINTED):
        restored = sync(worker.loop, worker.scheduler.hepdeck_restore, run=run, task=pickle.loads(task).id)
        return None if restored is None else bytes(restored)
    slot = slots.free.get()
    try:
        slot.start()
        versions.check(slot.name, slot.versions, kernel_versions)
        plan, work = _plan(worker, run), pickle.loads(task)
        record, result = slot.run(plan, work, [each for each in inputs if each is not None])
    except TaskCancelledError:
        raise Reschedule from None  # Dask drops this, unless it has come to want the task again
    finally:
        slots.free.put(slot)
    if slots.has_supervisor and not record.error:
        _publish(worker, plan, work, record, result)
    else:
        worker.log_event(dask_settings.TASKS, record.model_dump_json())
    if record.error:
        raise RunError(record.error)
    return result


def _publish(worker: Worker, plan: Plan, task: Task, record: TaskRecord, result: bytes) -> None:
    """Send a task's record. Its result goes along to the kernel, or as a checkpoint, unless the kernel fetches it."""
    if plan.takes_deliveries and (delivery := delivery_of(task, record, result)):
        worker.loop.add_callback(worker.batched_send, delivery)
    elif chunks_in(task) or plan.graphs[task.graph].merges_in_kernel:
        worker.log_event(dask_settings.TASKS, record.model_dump_json())
    else:
        inputs = task.inputs if isinstance(task, MergeTask) else ()
        about: dict[str, Any] = {"run": plan.run, "key": task_key(plan.run, task), "task": task.id, "inputs": inputs}
        sync(worker.loop, worker.scheduler.hepdeck_checkpoint, **about, record=record.model_dump_json(), result=result)


def delivery_of(task: Task, record: TaskRecord, result: bytes) -> dict[str, object] | None:
    """Return the message that takes a record and its result to the kernel, or None if the result is too large."""
    if len(result) > (_DELIVERED_BATCH_BYTES if isinstance(task, BatchTask | CheckTask) else _DELIVERED_BYTES):
        return None
    about = {"run": record.run, "task": task.id, "record": record.model_dump_json()}
    return {"op": dask_settings.DELIVERIES, **about, "result": result}


async def run_cache_operation[T](
    kind: str, operation: TierOperation[T], *arguments: Any, dask_worker: Worker
) -> list[T]:
    """Run `operation` on this worker's tier of the given kind. For `Client.run`."""
    slots = dask_worker.plugins[SlotPlugin.name]
    assert isinstance(slots, SlotPlugin)
    tier = next(tier for tier in slots.tiers if tier.kind == kind)
    return await asyncio.to_thread(lambda: list(operation(tier, *arguments)))


@lru_cache(maxsize=4)
def _plan(worker: Worker, run: str) -> Plan:
    """Fetch a run's plan. As a dependency of the tasks, it would make Dask place them all on its worker."""
    stored = sync(worker.loop, worker.scheduler.get_metadata, keys=[dask_settings.PLANS, run], default=None)
    if stored is None:
        raise RunError("The run has ended.")
    plan: Plan = pickle.loads(stored)
    return plan


@dataclass(frozen=True)
class WorkerLocation:
    number: int
    node: str
    job_directory: Path


class SlotPlugin(WorkerPlugin):
    name = "hepdeck"

    def __init__(self, launch: WorkerLaunch, location: WorkerLocation | None = None) -> None:
        """An attached worker has no `location`, and counts as a job of its own."""
        self._launch = launch
        self._location = location
        self.has_supervisor = location is not None
        """Whether the worker's scheduler is a supervisor's own."""

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        self._process = psutil.Process()
        if self.has_supervisor:
            dask_settings.send_promptly(worker.batched_stream)
        self._scratch = Path(tempfile.mkdtemp(prefix="hepdeck-", dir=worker.local_directory))
        location = self._location or WorkerLocation(
            zlib.crc32(str(worker.name).encode()), socket.gethostname(), self._scratch
        )
        stores = self._launch.stores_at(location.node, location.number, location.job_directory)
        cache, reuse, self.cache_problem = stores.cache, stores.reuse, stores.problem
        self.job_directory = location.job_directory
        self.tiers = [*cache.tiers, *([reuse] if reuse else [])]
        threads = worker.state.nthreads
        self._slots = [
            Slot(
                str(worker.name) if threads == 1 else f"{worker.name}/{thread}",
                location.job_directory,
                self._scratch / str(thread),
                partial(_environment, cache, stores.reuse_variables),
                self._launch.memory,
                f"{location.node}:{cache}" if cache.is_on_node else None,
            )
            for thread in range(threads)
        ]
        self._other_tasks = OtherToolTasks(worker, self._slots, cache, self._scratch)
        self.free: SimpleQueue[Slot] = SimpleQueue()
        for slot in self._slots:
            self.free.put(slot)
        self.root_started = asyncio.gather(*(asyncio.to_thread(slot.start) for slot in self._slots))
        self._samplers = [Sampler(slot, worker.address, self._overhead()) for slot in self._slots]
        self._ticker = PeriodicCallback(self._tick, 1000)
        self._ticker.start()
        self.root_started.add_done_callback(lambda _: self.report())

    @property
    def versions(self) -> dict[str, str]:
        return self._slots[0].versions

    def report(self) -> None:
        """Tell the supervisor that ROOT has started, if it has, and what is wrong with the cache."""
        if self.root_started.done() and self._ticker.is_running():
            if self.cache_problem:
                problem = {"name": str(self._worker.name), "problem": self.cache_problem}
                self._worker.log_event(dask_settings.CACHE_PROBLEMS, problem)
            self._tick()

    def teardown(self, worker: Worker) -> None:  # noqa: ARG002
        self._ticker.stop()
        self._other_tasks.close()
        for slot in self._slots:
            slot.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def transition(self, key: Any, start: str, finish: str, **kwargs: Any) -> None:  # noqa: ARG002
        self._cancel_unwanted()
        self._other_tasks.follow(key)

    def _cancel_unwanted(self) -> None:
        """Stop the runners of cancelled tasks. Dask cannot interrupt a task: it only marks it, and waits."""
        for slot in self._slots:
            if busy := slot.busy:
                state = self._worker.state.tasks.get(task_key(busy.run, busy.task))
                if state and state.state == "cancelled":
                    slot.cancel(busy)

    def _overhead(self) -> Overhead:
        share = 1 / len(self._slots)
        return Overhead(
            cpu_seconds=sum(self._process.cpu_times()[:2]) * share,
            memory=int(self._process.memory_info().rss * share),
            bytes_sent=self._worker.transfer_outgoing_bytes_total * share,
        )

    def _tick(self) -> None:
        self._cancel_unwanted()  # for a task that was cancelled before it reached its slot
        overhead = self._overhead()
        self._other_tasks.update()
        ledger = self._other_tasks.ledger
        for slot, sampler in enumerate(self._samplers):
            sample = sampler.sample(overhead, ledger.io_by_slot[slot], ledger.in_slot(slot))
            self._worker.log_event(dask_settings.SAMPLES, sample.model_dump_json())


def _environment(cache: spec.Cache, reuse: dict[str, str], counters_file: Path) -> dict[str, str]:
    passed_on = {name: os.environ[name] for name in (*VARIABLES, *STORAGE_KEYS) if name in os.environ}
    return plugin.environment(cache, counters_file) | reuse | passed_on
