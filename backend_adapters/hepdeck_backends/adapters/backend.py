"""The interfaces that backends implement. A new backend is one module, and one line in `startup.registry`.

A job backend only builds commands and parses their output. `supervisor.jobs` decides what to submit or cancel.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Literal, Protocol

from distributed import Security

from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.state.launch import Job, WorkerLaunch
from hepdeck_cache.spec import Cache
from hepdeck_model.clusters import ClusterOptions, ScalableOptions
from hepdeck_model.errors import InputError
from hepdeck_model.site import SiteSettings

type SchedulerAccess = tuple[str, Security | None]
"""A Dask scheduler's address, and the TLS settings for connecting to it."""


@dataclass(frozen=True)
class JobReport:
    state: Literal["queued", "held", "running", "ended"]
    """A job is "held" in any wait that will not end by itself."""
    reason: str | None = None
    node: str | None = None
    exit_code: int | None = None
    is_restarting: bool = False
    """Whether the job has run before, and waits to be started again from its beginning."""


class PoolFactory[P](Protocol):
    """Makes the supervisor's worker pool for a backend. Each of the three interfaces below calls its own method."""

    def for_jobs(self, backend: "JobBackend[Any]") -> P: ...

    def for_attached(self, backend: "AttachedBackend[Any]") -> P: ...

    def for_platform(self, backend: "PlatformBackend[Any]") -> P: ...


class Backend[O: ClusterOptions](ABC):
    """A system that provides workers. The constructor must do no I/O, since previews and clean-ups also call it."""

    title: ClassVar[str]
    Options: ClassVar[type[ClusterOptions]]
    is_local: ClassVar[bool] = False
    """Whether only processes on this host need to reach the supervisor."""
    has_dask_workers: ClassVar[bool] = True
    """Whether the workers are Dask workers. If not, kernels send their tasks to the supervisor's task broker."""
    starts_workers: ClassVar[bool] = True
    """Whether hepdeck decides the number of workers, so that a profile's bounds apply to it."""
    stores_on_node_scratch: ClassVar[bool] = False
    """Whether the workers' cache and reuse store are on each node's own disk unless they are named."""
    probe: ClassVar[tuple[str, ...]] = ()
    """A command for `hepdeck doctor`. It changes nothing, and fails unless the batch system answers."""

    def __init__(self, options: O, site: SiteSettings, files: ClusterDirectory, tag: str) -> None:
        """`tag` is unique to the cluster, and has only letters, digits and "-". Jobs carry it, to be found by it."""
        self.options = options
        self.site = site
        self.files = files
        self.tag = tag

    @classmethod
    def unavailable(cls) -> str | None:
        """Return why the backend cannot be used on this host, or None. Must be quick: the launcher calls it."""
        return None

    @classmethod
    def adapt_cache(cls, cache: Cache, options: O) -> Cache:  # noqa: ARG003
        """Return the cache that the workers use, given the cache that the options resolve to on this host."""
        return cache

    @property
    def shares_disks(self) -> bool:
        """Whether the workers run on the supervisor's host."""
        return False

    def require_dask(self) -> None:
        """Raise an InputError unless the workers can run any Dask task."""
        if not self.has_dask_workers:
            raise InputError(
                f"{self.files.name!r} runs on {self.title}, so it has no Dask client. Use cluster.RDataFrame."
            )

    def external_scheduler(self) -> SchedulerAccess | None:
        """Return how to reach the workers' scheduler, or None if that is the supervisor's own. May block."""
        return None

    def preview(self, launch: WorkerLaunch) -> str | None:  # noqa: ARG002
        """Return the script of the first job that the cluster would submit, or None if it submits no jobs."""
        return None

    async def cancel_all(self) -> None:  # noqa: B027
        """Cancel every job with the cluster's tag. Any process may call this, once the cluster has ended."""

    @abstractmethod
    def make_pool[P](self, factory: PoolFactory[P]) -> P:
        """Return the worker pool through which the supervisor drives this backend."""


class JobBackend[O: ScalableOptions](Backend[O]):
    """A backend that starts workers in jobs. Its methods raise a ClusterError that quotes the batch system."""

    has_fixed_hosts: ClassVar[bool] = False
    """Whether a worker's number decides its host: the first `workers_per_job` are on the first host, and so on."""

    @property
    def shares_disks(self) -> bool:
        return self.is_local

    @property
    def workers_per_job(self) -> int:
        return 1

    @property
    def worker_memory(self) -> int | None:
        """The memory, in bytes, that a job is sure to have for each of its workers."""
        return None

    @property
    def job_disk(self) -> int | None:
        """The bytes that a job may write in its own directory, where the batch system limits that."""
        return None

    @property
    def walltime_seconds(self) -> int | None:
        return None

    @property
    def ships_environment(self) -> bool:
        return False

    @property
    def needs_storage_keys(self) -> bool:
        """Whether the batch system stores a job's environment, so that storage keys must be sent separately."""
        return False

    @property
    def poll_seconds(self) -> float:
        return self.site.poll_seconds

    def make_pool[P](self, factory: PoolFactory[P]) -> P:
        return factory.for_jobs(self)

    def preview(self, launch: WorkerLaunch) -> str:
        workers = range(1, 1 + min(self.workers_per_job, self.options.workers or self.workers_per_job))
        bootstrap = "# Here the job fetches your environment into $hepdeck_environment." * self.ships_environment
        return self.script(Job("job-1", tuple(workers), self.launch_for_jobs(launch), bootstrap))

    def launch_for_jobs(self, launch: WorkerLaunch) -> WorkerLaunch:
        return launch.model_copy(update={"memory": self.worker_memory, "disk": self.job_disk})

    async def prepare(self) -> None:
        """Learn what the properties need. The supervisor calls this once, before it reads them."""

    async def stop_own_processes(self) -> None:
        """End the jobs that are children of the supervisor, which is about to end."""

    @abstractmethod
    def script(self, job: Job) -> str:
        """Return the script that `submit` would hand over, for the user to read."""

    @abstractmethod
    async def submit(self, job: Job) -> str:
        """Submit the job, and return the batch system's id for it. Its output goes to `files.log(job.name)`."""

    @abstractmethod
    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        """Return the jobs' states, from one query for all. A job that is left out counts as vanished.

        Any other job with the cluster's tag belongs in the answer too, and is then removed.
        """

    @abstractmethod
    async def cancel(self, ids: Sequence[str]) -> None:
        """Cancel the jobs. It is not an error if one has already ended."""

    @abstractmethod
    async def cancel_all(self) -> None: ...


class AttachedBackend[O: ClusterOptions](Backend[O]):
    """A backend that uses the workers of a Dask scheduler that someone else runs."""

    is_local = True
    starts_workers = False

    def make_pool[P](self, factory: PoolFactory[P]) -> P:
        return factory.for_attached(self)

    @property
    @abstractmethod
    def may_have_credentials(self) -> bool:
        """Whether the user trusts everyone who can run tasks on the scheduler."""

    @abstractmethod
    def external_scheduler(self) -> SchedulerAccess:
        """Return how to reach the scheduler. The supervisor and each kernel call this, and it may block."""


class PlatformBackend[O: ClusterOptions](Backend[O]):
    """A backend that hands each task to a system other than Dask."""

    is_local = True
    has_dask_workers = False
    requires: ClassVar[tuple[str, str]]
    """The module that the backend needs, and the extra of hepdeck that installs it."""

    @classmethod
    def unavailable(cls) -> str | None:
        module, extra = cls.requires
        return None if find_spec(module) else f"It needs {module}. Install that, or hepdeck with its extra [{extra}]."

    @property
    @abstractmethod
    def workers(self) -> int:
        """The number of workers that the cluster starts with."""

    def make_pool[P](self, factory: PoolFactory[P]) -> P:
        return factory.for_platform(self)

    @abstractmethod
    def connect(self, launch: WorkerLaunch) -> Platform[Any]:
        """Connect the supervisor to the platform. Blocks, and raises a ClusterError on failure."""
