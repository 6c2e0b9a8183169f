"""Runs hepdeck in an attached worker: one that someone else runs, and that must come to no harm.

Dask unpickles tasks on the scheduler, and both tasks and registered plug-ins on workers, which end if they cannot.
So the supervisor attaches to each worker itself, and a task names its function and imports it only when it runs.
"""

import asyncio
import operator
import pkgutil
import time
from contextlib import suppress
from typing import Any

from dask.task_spec import Task
from distributed import Reschedule, Worker, get_worker
from tornado.ioloop import PeriodicCallback

from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.worker import slot_plugin
from hepdeck_backends.worker.slot_plugin import SlotPlugin
from hepdeck_model.errors import ClusterError

RUN_TASK = (operator.call, Task(None, pkgutil.resolve_name, f"{__name__}:run_task"))
"""The function and first argument that `Client.submit` needs to call `run_task` by name."""

_ATTACH_SECONDS = 30
_CHECK_MILLISECONDS = 5000


def run_task(*arguments: Any) -> bytes | None:
    """Run a task once the supervisor has attached. A new worker can get a task before the supervisor has seen it."""
    worker, deadline = get_worker(), time.monotonic() + _ATTACH_SECONDS
    task = worker.state.tasks[worker.get_current_task()]
    while not hasattr(worker.plugins.get(SlotPlugin.name), "free") and time.monotonic() < deadline:
        if task.state == "cancelled":  # the cluster has stopped, so free the owner's thread
            raise Reschedule
        time.sleep(0.1)
    return slot_plugin.run_task(*arguments)


async def is_connected(scheduler: Any, client: str) -> bool:
    """Return whether a client is connected. A scheduler lists no clients, but logs their events by their ids."""
    actions = {event.get("action") for _, event in await scheduler.events(topic=client)}
    return "add-client" in actions and "remove-client" not in actions


class AttachedPlugin(SlotPlugin):
    """The slot plug-in of an attached worker. It detaches by itself, since a killed supervisor cannot do that."""

    def __init__(self, launch: WorkerLaunch, supervisor: str) -> None:
        super().__init__(launch)
        self.supervisor = supervisor
        """The id of the supervisor's Dask client."""
        self._watch = PeriodicCallback(self._leave_if_orphaned, _CHECK_MILLISECONDS)

    def setup(self, worker: Worker) -> None:
        self._watch.start()
        super().setup(worker)

    def teardown(self, worker: Worker) -> None:
        self._watch.stop()
        super().teardown(worker)

    async def _leave_if_orphaned(self) -> None:
        with suppress(OSError):  # a worker that has lost its scheduler closes anyway
            if not await is_connected(self._worker.scheduler, self.supervisor):
                await detach(self.supervisor, self._worker)


async def attach(launch: str, supervisor: str, dask_worker: Worker) -> None:
    """Add the plug-in to a worker, and return when ROOT has started. For `Client.run`."""
    present = dask_worker.plugins.get(SlotPlugin.name)
    if present and not isinstance(present, AttachedPlugin):
        raise ClusterError("It belongs to a hepdeck cluster. Use hepdeck.connect for that.")
    plugin = AttachedPlugin(WorkerLaunch.model_validate_json(launch), supervisor)
    try:
        await dask_worker.plugin_add(plugin=plugin, name=plugin.name, catch_errors=False)
    except Exception:
        await detach(supervisor, dask_worker)
        raise
    await asyncio.shield(plugin.root_started)


async def detach(supervisor: str, dask_worker: Worker) -> None:
    """Remove this supervisor's plug-in, but not that of one that has attached since. For `Client.run`."""
    plugin = dask_worker.plugins.get(SlotPlugin.name)
    if isinstance(plugin, AttachedPlugin) and plugin.supervisor == supervisor:
        await dask_worker.plugin_remove(name=plugin.name)
