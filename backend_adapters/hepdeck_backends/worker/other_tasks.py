"""Gives a worker's foreign tasks its cache, and records them."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from dask.task_spec import Task
from dask.utils import key_split
from distributed import Worker
from distributed.worker_state_machine import TaskState

from hepdeck_backends.other_tools import distrdf_patches
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.worker.usage_ledger import Account, Ledger
from hepdeck_cache import counters, plugin, spec
from hepdeck_engine.worker.slot import Slot
from hepdeck_model.errors import CacheError
from hepdeck_model.records import TaskRecord
from hepdeck_model.text.urls import redact

logger = logging.getLogger(__name__)

_OUR_TASKS = ("hepdeck_backends.worker.slot_plugin", "hepdeck_backends.worker.attached_plugin")
_MAX_ERROR = 2000


class ForeignTasks:
    """Lives on the worker's event loop."""

    def __init__(self, worker: Worker, slots: Sequence[Slot], cache: spec.Cache, scratch: Path) -> None:
        self._worker = worker
        self._slots = slots
        self._cache = cache
        self._counters_file = scratch / "counters"
        self._reading: ExitStack | None = None
        self.ledger = Ledger(len(slots))
        # Now, since Dask unpickles a task, and so may import ROOT, before it tells its plug-ins.
        distrdf_patches.patch_worker(has_mounts=bool(cache.mounts))

    def close(self) -> None:
        if self._reading:
            self._reading.close()

    def settle(self) -> None:
        self.ledger.settle(time.process_time(), counters.read(self._counters_file))

    def follow(self, key: Any) -> None:
        """After each of a task's transitions. One that is cancelled runs on, so its state's name does not tell."""
        state = self._worker.state
        task = state.tasks.get(key)
        running = task in state.executing or task in state.long_running
        if key in self.ledger.accounts:
            if not running:
                self.settle()
                self._record(key, self.ledger.accounts.pop(key), _error_of(task))
        elif task and running and not _is_ours(task.run_spec):
            self._read_through_cache()
            self.settle()
            taken = [index for index, slot in enumerate(self._slots) if slot.busy]
            self.ledger.open(key, redact(key_split(key)), time.time(), taken)

    def _read_through_cache(self) -> None:
        """From the first foreign task on. Not by the environment, which the runners' parent would inherit."""
        if self._reading is None:
            self._reading = ExitStack()
            try:
                self._reading.enter_context(plugin.reading_through(self._cache, self._counters_file))
            except CacheError as error:
                logger.warning("Tasks in the worker process read without the cache. %s", error)

    def _record(self, key: Any, account: Account, error: str | None) -> None:
        record = TaskRecord(
            run="",
            id=redact(str(key)),
            kind="other",
            label=account.label,
            worker=self._slots[account.slot].name,
            started=account.started,
            seconds=time.time() - account.started,
            cpu_seconds=account.cpu_seconds,
            cache=self._slots[account.slot].cache,
            error=error,
        )
        self._worker.log_event(dask_settings.TASKS, record.plus(account.io).model_dump_json())


def _error_of(task: TaskState | None) -> str | None:
    if task and task.state == "memory":
        return None
    if task and task.state == "error":
        return redact(task.exception_text)[:_MAX_ERROR]
    return "Its result was no longer wanted."


def _is_ours(call: Any) -> bool:
    if getattr(getattr(call, "func", None), "__module__", None) in _OUR_TASKS:
        return True
    # On someone else's scheduler, the first argument is a task that looks our function up by its name.
    match getattr(call, "args", ()):
        case (lookup, *_) if isinstance(lookup, Task) and len(lookup.args) == 1 and isinstance(lookup.args[0], str):
            return lookup.args[0].partition(":")[0] in _OUR_TASKS
    return False
