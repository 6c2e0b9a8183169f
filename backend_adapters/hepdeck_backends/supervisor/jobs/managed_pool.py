"""The worker pool of a cluster that submits its own jobs, and adapts their number to the demand."""

import asyncio
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, Scheduler

from hepdeck_backends.adapters.backend import JobBackend
from hepdeck_backends.credentials.delivery import DaskSender, PluginWrapper, StorageKeys
from hepdeck_backends.credentials.refresher import CredentialSender
from hepdeck_backends.credentials.secret_variables import STORAGE_KEYS, secret_names
from hepdeck_backends.state.launch import Job, WorkerLaunch
from hepdeck_backends.supervisor.jobs import sizing
from hepdeck_backends.supervisor.jobs.checkpoints import Checkpoints
from hepdeck_backends.supervisor.jobs.deliveries import Deliveries
from hepdeck_backends.supervisor.jobs.environment_server import EnvironmentServer
from hepdeck_backends.supervisor.jobs.job_pool import JobPool
from hepdeck_backends.supervisor.jobs.relay import WorkerRelay
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_model.clusters import ScaleRequest
from hepdeck_model.errors import Error


class ManagedPool:
    def __init__(
        self, backend: JobBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, monitor: ClusterMonitor
    ) -> None:
        self._backend = backend
        self._scheduler = scheduler
        self._monitor = monitor
        self._launch = launch
        self._checkpoints = Checkpoints(scheduler, monitor, Path.cwd())
        scheduler.add_plugin(Deliveries(scheduler, monitor))
        self._environment: EnvironmentServer | None = None
        self._background: list[asyncio.Task[None]] = []
        self._client: Client | None = None
        self._wake_up = asyncio.Event()
        self._scale = ScaleRequest(workers=backend.options.workers, min_workers=backend.options.min_workers)
        self._demand = sizing.Demand(backend.site.shrink_seconds)
        if "relay" in launch.routes:
            WorkerRelay(scheduler, tries_direct="direct" in launch.routes)

    async def start(self) -> CredentialSender:
        await self._backend.prepare()
        launch = self._backend.launch_for_jobs(self._launch)
        if self._backend.ships_environment:
            self._environment = await asyncio.to_thread(EnvironmentServer, launch)
            self._environment.start()
        bootstrap = self._environment.bootstrap if self._environment else ""
        self._jobs = JobPool(self._backend, partial(Job, launch=launch, bootstrap=bootstrap), self._scheduler)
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
        if not self._background:
            await self._send_storage_keys()
            self._background = [asyncio.create_task(self._maintain()), asyncio.create_task(self._jobs.queue.serve())]
        for task in filter(asyncio.Task.done, self._background):
            task.result()
        if self._environment:
            self._environment.progress()  # raises if the packing has failed
        self._checkpoints.drop_ended_runs()

    async def _send_storage_keys(self) -> None:
        """Call this after the credential refresher has taken out an object cache's keys, which it sends as a file."""
        keys = {name: os.environ[name] for name in secret_names(os.environ).intersection(STORAGE_KEYS)}
        if self._client and keys and self._backend.needs_storage_keys:
            await self._client.register_plugin(PluginWrapper(StorageKeys(keys)))

    async def _maintain(self) -> None:
        while True:
            self._wake_up.clear()
            await self._jobs.tick(self._wanted(), self._monitor.ready)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake_up.wait(), 1)

    def scale(self, request: ScaleRequest) -> None:
        self._scale = request
        self._jobs.try_again()
        self._wake_up.set()

    def status(self, awaited: int) -> dict[str, Any]:
        self._jobs.note_ready(self._monitor.ready)  # so that the jobs' state agrees with the ready count
        wanted = self._wanted(awaited)
        counts = {"scale": self._scale, "requested": wanted, "connected": len(self._scheduler.workers)}
        progress = None
        with suppress(Error):  # the next tick ends the cluster
            progress = self._environment.progress() if self._environment else None
        return counts | {"has_dashboard": True} | self._jobs.status(wanted, progress)

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        if self._client:
            await self._client.close()
        await self._backend.stop_own_processes()
