"""The crew of a cluster whose workers belong to a scheduler that someone else runs."""

import asyncio
from contextlib import suppress
from typing import Any

from distributed import Client, Scheduler

from hepdeck_backends import dask_settings
from hepdeck_backends.backend import AttachedBackend
from hepdeck_backends.launch import WorkerLaunch
from hepdeck_backends.scheduler_plugin import Watcher
from hepdeck_backends.worker_plugin import SlotPlugin
from hepdeck_model.clusters import ScaleRequest
from hepdeck_model.errors import ClusterError, InputError

_PATIENCE = 20


class AttachedCrew:
    """Our own scheduler then runs no task. It relays the workers' records to the watcher and the kernels."""

    def __init__(
        self, backend: AttachedBackend[Any], launch: WorkerLaunch, scheduler: Scheduler, watcher: Watcher
    ) -> None:
        self._backend = backend
        self._launch = launch
        self._scheduler = scheduler
        self._watcher = watcher
        self._client: Client | None = None
        self._threads = 0

    async def start(self) -> Client:
        self._address, security = await asyncio.to_thread(self._backend.scheduler)
        client = Client(self._address, security=security, asynchronous=True, set_as_default=False, timeout=10)
        try:
            await client
        except (OSError, ValueError, TypeError) as error:
            raise ClusterError(
                f"Cannot connect to the scheduler at {self._address}: {error.__cause__ or error}"
            ) from None
        self._client = client
        for topic in (dask_settings.TASKS, dask_settings.SAMPLES):
            client.subscribe_topic(topic, lambda event, topic=topic: self._scheduler.log_event(topic, event[1]))
        try:
            await client.register_plugin(SlotPlugin(self._launch))
        except Exception as error:
            raise ClusterError(f"Its workers cannot load hepdeck, which they need installed: {error!r}") from None
        return client

    async def turn(self) -> None:
        assert self._client
        if self._client.status != "running":
            raise ClusterError(f"The scheduler at {self._address} is gone.")
        with suppress(OSError):
            self._threads = sum((await asyncio.wait_for(self._client.nthreads(), _PATIENCE)).values())

    def scale(self, request: ScaleRequest) -> None:  # noqa: ARG002
        raise InputError("These workers belong to an existing scheduler. Scale it where it was started.")

    def status(self, awaited: int) -> dict[str, Any]:
        counts = dict.fromkeys(("requested", "running", "connected"), self._threads)
        message = None if self._threads else f"The scheduler at {self._address} has no workers."
        return counts | {"attainable": max(self._threads, awaited), "message": message}

    async def close(self) -> None:
        if self._client:
            with suppress(OSError, ValueError):
                if self._client.status == "running":
                    await asyncio.wait_for(self._client.unregister_worker_plugin(SlotPlugin.name), _PATIENCE)
            await self._client.close()
