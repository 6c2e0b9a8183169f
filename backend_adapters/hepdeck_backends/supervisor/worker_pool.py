"""Where a supervisor's workers come from: jobs of its own, a scheduler that it attaches to, or a platform."""

import os
import time
from typing import Any, Protocol

from distributed import Client, Scheduler

from hepdeck_backends.adapters.backend import JobBackend
from hepdeck_backends.credentials.delivery import DaskCarrier, StorageKeys, Wrapping
from hepdeck_backends.credentials.refresher import Carrier
from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS, secret_names
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.supervisor import sizing
from hepdeck_backends.supervisor.job_pool import Fleet
from hepdeck_backends.supervisor.scheduler_plugin import Watcher
from hepdeck_model.clusters import ScaleRequest


class Crew(Protocol):
    async def start(self) -> Carrier:
        """Returns the way by which credentials reach its workers."""

    async def turn(self) -> None:
        """Called every second. A ClusterError ends the cluster."""

    def scale(self, request: ScaleRequest) -> None: ...

    def status(self, awaited: int) -> dict[str, Any]:
        """Its fields of a ClusterStatus. `awaited` is the number of workers that the asker waits for."""

    async def close(self) -> None: ...


class OwnCrew:
    def __init__(self, backend: JobBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, watcher: Watcher) -> None:
        self._backend = backend
        self._scheduler = scheduler
        self._watcher = watcher
        self._fleet = Fleet(backend, launch.model_copy(update={"memory": backend.worker_memory}), scheduler)
        self._scale = ScaleRequest(workers=backend.options.workers, min_workers=backend.options.min_workers)
        self._demand = sizing.Demand(backend.site.shrink_seconds)
        self._owes_storage_keys = backend.needs_storage_keys

    async def start(self) -> Carrier:
        self._client = Client(
            self._scheduler.address, security=self._scheduler.security, asynchronous=True, set_as_default=False
        )
        await self._client
        return DaskCarrier(self._client)

    def _wanted(self, awaited: int = 0) -> int:
        tasks = self._scheduler.tasks.values()
        unfinished = sum(task.state in ("queued", "no-worker", "processing") for task in tasks)
        # One worker stays while there is a result that somebody holds.
        holding = any(worker.has_what for worker in self._scheduler.workers.values())
        self._demand.note(time.monotonic(), max(awaited, unfinished, holding, self._watcher.chunks_left()))
        return self._demand.wanted(time.monotonic(), self._scale)

    async def turn(self) -> None:
        # Not in `start`: the courier first takes out the keys of an object cache, which it delivers as a file.
        if self._owes_storage_keys:
            self._owes_storage_keys = False
            if keys := {name: os.environ[name] for name in secret_names(os.environ).intersection(STORAGE_KEYS)}:
                await self._client.register_plugin(Wrapping(StorageKeys(keys)))
        await self._fleet.turn(self._wanted(), self._watcher.ready)

    def scale(self, request: ScaleRequest) -> None:
        self._scale = request
        self._fleet.try_again()

    def status(self, awaited: int) -> dict[str, Any]:
        self._fleet.note_ready(self._watcher.ready)  # so that it knows what the asker is told
        wanted = self._wanted(awaited)
        counts = {"scale": self._scale, "requested": wanted, "connected": len(self._scheduler.workers)}
        return counts | {"has_dashboard": True} | self._fleet.status(wanted)

    async def close(self) -> None:
        await self._backend.cancel_all()
        await self._client.close()
