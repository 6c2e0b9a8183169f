"""The interface to a supervisor's workers: in its own jobs, on an existing scheduler, or on a platform."""

from dataclasses import dataclass
from typing import Any, Protocol

from distributed import Scheduler

from hepdeck_backends.adapters.backend import AttachedBackend, JobBackend, PlatformBackend
from hepdeck_backends.credentials.refresher import CredentialSender
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.supervisor.attached_pool import AttachedPool
from hepdeck_backends.supervisor.jobs.managed_pool import ManagedPool
from hepdeck_backends.supervisor.platforms.platform_pool import PlatformPool
from hepdeck_backends.supervisor.scheduler_plugin import ClusterMonitor
from hepdeck_model.clusters import ScaleRequest


class WorkerPool(Protocol):
    async def start(self) -> CredentialSender:
        """Start the pool, and return the sender through which credentials reach its workers."""

    async def tick(self) -> None:
        """Maintain the workers. Called every second; a ClusterError ends the cluster."""

    def scale(self, request: ScaleRequest) -> None: ...

    def status(self, awaited: int) -> dict[str, Any]:
        """Return the pool's fields of a ClusterStatus. `awaited` is the number of workers that the caller waits for."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class WorkerPoolFactory:
    """The supervisor's `PoolFactory`, for `Backend.make_pool`."""

    launch: WorkerLaunch
    scheduler: Scheduler
    monitor: ClusterMonitor

    def for_jobs(self, backend: JobBackend[Any]) -> WorkerPool:
        return ManagedPool(backend, self.launch, self.scheduler, self.monitor)

    def for_attached(self, backend: AttachedBackend[Any]) -> WorkerPool:
        return AttachedPool(backend, self.launch, self.scheduler, self.monitor)

    def for_platform(self, backend: PlatformBackend[Any]) -> WorkerPool:
        return PlatformPool(backend, self.launch, self.scheduler, self.monitor)
