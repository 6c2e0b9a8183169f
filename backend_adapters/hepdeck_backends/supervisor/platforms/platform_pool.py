"""The worker pool of a cluster on a platform: keeps its concurrency slots ready, and samples them."""

import logging
import pickle
import time
from typing import Any

from distributed import Scheduler

from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.platforms.platform import ConcurrencySlot, Platform
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.supervisor.platforms.concurrency import SlotAllocator
from hepdeck_backends.supervisor.platforms.task_broker import TaskBroker
from hepdeck_backends.supervisor.platforms.threads import Threads
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_backends.transport import dask_settings
from hepdeck_model.clusters import ScaleRequest
from hepdeck_model.errors import Error, InputError
from hepdeck_model.text.urls import redact

logger = logging.getLogger(__name__)


class PlatformPool:
    """The supervisor's own scheduler runs no task. It relays records to the monitor and the kernels."""

    _platform: Platform[Any]

    def __init__(
        self, backend: PlatformBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, monitor: ClusterMonitor
    ) -> None:
        self._backend = backend
        self._launch = launch
        self._scheduler = scheduler
        self._monitor = monitor
        self._workers = backend.workers
        self._threads = Threads()
        self._slots = SlotAllocator()
        self._offered: dict[str, ConcurrencySlot] = {}
        self._faults: dict[str, str] = {}
        self._broker: TaskBroker | None = None

    async def start(self) -> "PlatformPool":
        self._platform = await self._threads.call(self._backend.connect, self._launch)
        self._broker = TaskBroker(self._platform, self._slots, self._threads, self._scheduler, self._monitor)
        self._scheduler.handlers.update(hepdeck_on_cache=self._run_cache_operation)
        return self

    async def send(self, contents: Contents) -> str | None:
        refusal = self._platform.why_no_credentials() if contents else None
        self._platform.credentials = {} if refusal else contents
        return refusal

    async def withdraw(self) -> None:
        self._platform.credentials = {}

    async def tick(self) -> None:
        assert self._broker
        offered = {slot.name: slot for slot in await self._threads.call(self._platform.slots, self._workers)}
        for name in self._offered.keys() - offered.keys():
            self._slots.remove(name)
            self._monitor.forget(name)
            self._faults.pop(name, None)
        for name in offered.keys() - self._offered.keys():
            self._threads.spawn(self._admit(offered[name]))
        self._offered = offered
        for slot in self._slots.ready.values():
            self._sample(slot)
            if (self._platform.keep_alive_seconds or float("inf")) < time.monotonic() - self._slots.last_used[
                slot.name
            ]:
                self._slots.last_used[slot.name] = float("inf")
                self._threads.spawn(self._keep_alive(slot.name))
        self._broker.close_abandoned()

    def _sample(self, slot: ConcurrencySlot) -> None:
        assert self._broker
        self._scheduler.log_event(dask_settings.SAMPLES, self._broker.sample(slot).model_dump_json())

    async def _admit(self, slot: ConcurrencySlot) -> None:
        fault = await self._warm_up(slot)
        if slot.name not in self._offered:
            return
        if fault:
            self._faults[slot.name] = fault
        else:
            self._slots.add(slot)
            self._sample(slot)

    async def _keep_alive(self, name: str) -> None:
        async with self._slots.acquire([name]) as slot:
            await self._warm_up(slot)

    async def _warm_up(self, slot: ConcurrencySlot) -> str | None:
        try:
            await self._threads.call(self._platform.warm_up, slot)
        except Exception as error:
            logger.warning("%s did not start: %s", slot.name, error, exc_info=not isinstance(error, Error))
            return redact(str(error))
        return None

    async def _run_cache_operation(self, slot: str, request: bytes) -> bytes:
        async with self._slots.acquire([slot], is_urgent=True) as acquired:
            try:
                return await self._threads.call(self._platform.run_cache_operation, acquired, request)
            except Error as error:
                return pickle.dumps(error)

    def scale(self, request: ScaleRequest) -> None:
        if not self._platform.can_scale:
            raise InputError(f"A cluster on {self._backend.title} keeps its size. Start another with more workers.")
        self._workers = request.workers
        for name in self._faults:
            del self._offered[name]
        self._faults.clear()

    def status(self, awaited: int) -> dict[str, Any]:  # noqa: ARG002
        requested, faults = max(self._workers, len(self._offered)), list(self._faults.values())
        message = f"{len(faults)} of {requested} workers did not start. {faults[0]}" if faults else None
        return {
            "scale": ScaleRequest(workers=self._workers) if self._platform.can_scale else None,
            "requested": requested,
            "queued": requested - len(self._offered),
            "running": len(self._offered) - len(faults),
            "connected": len(self._offered) - len(faults),
            "attainable": requested - len(faults),
            "failed": bool(faults),
            "message": message or self._platform.status_message(),
        }

    async def close(self) -> None:
        if self._broker:
            await self._broker.close()
            await self._threads.call(self._platform.close)
