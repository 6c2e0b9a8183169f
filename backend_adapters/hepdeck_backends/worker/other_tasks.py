"""Makes other tools' tasks read through the worker's cache, and records them."""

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

from hepdeck_backends.other_tools import root_setup, uproot_setup
from hepdeck_backends.transport import dask_settings
from hepdeck_backends.worker.usage_ledger import TaskUsage, UsageLedger
from hepdeck_cache import counters, plugin, spec
from hepdeck_engine.worker.slot import Slot
from hepdeck_model.errors import CacheError, InstallationError
from hepdeck_model.records import TaskRecord
from hepdeck_model.text.urls import redact

logger = logging.getLogger(__name__)

_OUR_TASKS = ("hepdeck_backends.worker.slot_plugin", "hepdeck_backends.worker.attached_plugin")
_MAX_ERROR = 2000


class OtherToolTasks:
    """Tracks the tasks that run in the worker process itself. Use it only from the worker's event loop."""

    def __init__(self, worker: Worker, slots: Sequence[Slot], cache: spec.Cache, scratch: Path) -> None:
        self._worker = worker
        self._slots = slots
        self._cache = cache
        self._counters_file = scratch / "counters"
        self._reading: ExitStack | None = None
        self.ledger = UsageLedger(len(slots))
        # Patch now: Dask unpickles a task, and so may import ROOT, before it tells its plug-ins.
        root_setup.patch_worker(has_mounts=bool(cache.mounts))
        uproot_setup.patch_worker()

    def close(self) -> None:
        if self._reading:
            self._reading.close()

    def update(self) -> None:
        self.ledger.update(time.process_time(), counters.read(self._counters_file))

    def follow(self, key: Any) -> None:
        """Open or close a task's record after a transition. Its state's name is no guide: a cancelled task runs on."""
        state = self._worker.state
        task = state.tasks.get(key)
        running = task in state.executing or task in state.long_running
        if key in self.ledger.usages:
            if not running:
                self.update()
                self._record(key, self.ledger.usages.pop(key), _error_of(task))
        elif task and running and not _is_ours(task.run_spec):
            self._read_through_cache()
            self.update()
            taken = [index for index, slot in enumerate(self._slots) if slot.busy]
            self.ledger.open(key, redact(key_split(key)), time.time(), taken)

    def _read_through_cache(self) -> None:
        """Turn the cache on at the first task. This sets no variables, which the runner parent would inherit."""
        if self._reading is None:
            self._reading = ExitStack()
            try:
                self._reading.enter_context(plugin.reading_through(self._cache, self._counters_file))
            except (CacheError, InstallationError) as error:
                logger.warning("Tasks in the worker process read without the cache. %s", error)

    def _record(self, key: Any, usage: TaskUsage, error: str | None) -> None:
        record = TaskRecord(
            run="",
            id=redact(str(key)),
            kind="other",
            label=usage.label,
            worker=self._slots[usage.slot].name,
            started=usage.started,
            seconds=time.time() - usage.started,
            cpu_seconds=usage.cpu_seconds,
            cache=self._slots[usage.slot].cache,
            error=error,
        )
        self._worker.log_event(dask_settings.TASKS, record.plus(usage.io).model_dump_json())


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
