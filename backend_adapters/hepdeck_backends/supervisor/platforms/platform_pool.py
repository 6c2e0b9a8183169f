"""The crew of a cluster on a platform: keeps its seats ready, and samples them."""

import logging
import pickle
import time
from typing import Any

from distributed import Scheduler

from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.platforms.platform import Platform, Seat
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.supervisor.platforms.concurrency import Seats
from hepdeck_backends.supervisor.platforms.task_broker import Desk
from hepdeck_backends.supervisor.platforms.threads import Threads
from hepdeck_backends.supervisor.scheduler_plugin import Watcher
from hepdeck_backends.transport import dask_settings
from hepdeck_model.clusters import ScaleRequest
from hepdeck_model.errors import Error, InputError
from hepdeck_model.text.urls import redact

logger = logging.getLogger(__name__)


class PlatformCrew:
    """Our own scheduler then runs no task. It passes records on to the watcher and the kernels."""

    _platform: Platform[Any]

    def __init__(
        self, backend: PlatformBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, watcher: Watcher
    ) -> None:
        self._backend = backend
        self._launch = launch
        self._scheduler = scheduler
        self._watcher = watcher
        self._workers = backend.workers
        self._threads = Threads()
        self._seats = Seats()
        self._offered: dict[str, Seat] = {}
        self._faults: dict[str, str] = {}
        self._desk: Desk | None = None

    async def start(self) -> "PlatformCrew":
        self._platform = await self._threads.call(self._backend.connect, self._launch)
        self._desk = Desk(self._platform, self._seats, self._threads, self._scheduler, self._watcher)
        self._scheduler.handlers.update(hepdeck_on_cache=self._on_cache)
        return self

    async def carry(self, contents: Contents) -> str | None:
        refusal = self._platform.why_no_credentials() if contents else None
        self._platform.credentials = {} if refusal else contents
        return refusal

    async def take_back(self) -> None:
        self._platform.credentials = {}

    async def turn(self) -> None:
        assert self._desk
        offered = {seat.name: seat for seat in await self._threads.call(self._platform.seats, self._workers)}
        for name in self._offered.keys() - offered.keys():
            self._seats.remove(name)
            self._watcher.forget(name)
            self._faults.pop(name, None)
        for name in offered.keys() - self._offered.keys():
            self._threads.spawn(self._admit(offered[name]))
        self._offered = offered
        for seat in self._seats.ready.values():
            self._sample(seat)
            if (self._platform.greeting_seconds or float("inf")) < time.monotonic() - self._seats.last_used[seat.name]:
                self._seats.last_used[seat.name] = float("inf")
                self._threads.spawn(self._greet_again(seat.name))
        self._desk.close_abandoned()

    def _sample(self, seat: Seat) -> None:
        assert self._desk
        self._scheduler.log_event(dask_settings.SAMPLES, self._desk.sample(seat).model_dump_json())

    async def _admit(self, seat: Seat) -> None:
        fault = await self._greet(seat)
        if seat.name not in self._offered:
            return
        if fault:
            self._faults[seat.name] = fault
        else:
            self._seats.add(seat)
            self._sample(seat)

    async def _greet_again(self, name: str) -> None:
        async with self._seats.taken([name]) as seat:
            await self._greet(seat)

    async def _greet(self, seat: Seat) -> str | None:
        try:
            await self._threads.call(self._platform.greet, seat)
        except Exception as error:
            logger.warning("%s did not start: %s", seat.name, error, exc_info=not isinstance(error, Error))
            return redact(str(error))
        return None

    async def _on_cache(self, seat: str, errand: bytes) -> bytes:
        async with self._seats.taken([seat], is_urgent=True) as taken:
            try:
                return await self._threads.call(self._platform.on_cache, taken, errand)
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
            "message": message or self._platform.remark(),
        }

    async def close(self) -> None:
        if self._desk:
            await self._desk.close()
            await self._threads.call(self._platform.close)
