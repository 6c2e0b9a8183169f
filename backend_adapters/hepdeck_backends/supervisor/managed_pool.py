"""The worker pool of a cluster that submits its own jobs, and adapts their number to the demand."""

import os
import time
from typing import Any

from distributed import Client, Scheduler

from hepdeck_backends.adapters.backend import JobBackend
from hepdeck_backends.credentials.delivery import DaskSender, PluginWrapper, StorageKeys
from hepdeck_backends.credentials.refresher import CredentialSender
from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS, secret_names
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.supervisor import sizing
from hepdeck_backends.supervisor.job_pool import JobPool
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_model.clusters import ScaleRequest


class ManagedPool:
    def __init__(
        self, backend: JobBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, monitor: ClusterMonitor
    ) -> None:
        self._backend = backend
        self._scheduler = scheduler
        self._monitor = monitor
        self._jobs = JobPool(backend, launch.model_copy(update={"memory": backend.worker_memory}), scheduler)
        self._scale = ScaleRequest(workers=backend.options.workers, min_workers=backend.options.min_workers)
        self._demand = sizing.Demand(backend.site.shrink_seconds)
        self._owes_storage_keys = backend.needs_storage_keys

    async def start(self) -> CredentialSender:
        self._client = Client(
            self._scheduler.address, security=self._scheduler.security, asynchronous=True, set_as_default=False
        )
        await self._client
        return DaskSender(self._client)

    def _wanted(self, awaited: int = 0) -> int:
        tasks = self._scheduler.tasks.values()
        unfinished = sum(task.state in ("queued", "no-worker", "processing") for task in tasks)
        # One worker stays while there is a result that somebody holds.
        holds_results = any(worker.has_what for worker in self._scheduler.workers.values())
        self._demand.note(time.monotonic(), max(awaited, unfinished, holds_results, self._monitor.chunks_left()))
        return self._demand.wanted(time.monotonic(), self._scale)

    async def tick(self) -> None:
        # Send these only after the credential refresher has removed an object cache's keys, which it delivers as a
        # file.
        if self._owes_storage_keys:
            self._owes_storage_keys = False
            if keys := {name: os.environ[name] for name in secret_names(os.environ).intersection(STORAGE_KEYS)}:
                await self._client.register_plugin(PluginWrapper(StorageKeys(keys)))
        await self._jobs.tick(self._wanted(), self._monitor.ready)

    def scale(self, request: ScaleRequest) -> None:
        self._scale = request
        self._jobs.try_again()

    def status(self, awaited: int) -> dict[str, Any]:
        self._jobs.note_ready(self._monitor.ready)  # so that the jobs' state agrees with the ready count
        wanted = self._wanted(awaited)
        counts = {"scale": self._scale, "requested": wanted, "connected": len(self._scheduler.workers)}
        return counts | {"has_dashboard": True} | self._jobs.status(wanted)

    async def close(self) -> None:
        await self._backend.cancel_all()
        await self._client.close()
