"""What the supervisor asks of a place to run. A new one is a module, and a line in `registry`.

A job backend only builds commands and reads their answers. What to submit, replace or cancel is decided in `fleet`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

from distributed import Security

from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.state.launch import Job, WorkerLaunch
from hepdeck_cache.spec import Cache
from hepdeck_model.clusters import ClusterOptions, ScalableOptions
from hepdeck_model.errors import InputError
from hepdeck_model.site import SiteSettings


@dataclass(frozen=True)
class JobReport:
    state: Literal["queued", "held", "running", "ended"]
    """Held is any wait that will not end by itself."""
    reason: str | None = None
    node: str | None = None
    exit_code: int | None = None


class Backend[O: ClusterOptions](ABC):
    """Making one does no I/O: previews and the clean-up after a dead supervisor make one too."""

    title: ClassVar[str]
    Options: ClassVar[type[ClusterOptions]]
    is_local: ClassVar[bool] = False
    """Whether nothing but this host needs to reach the supervisor."""
    probe: ClassVar[tuple[str, ...]] = ()
    """A command that changes nothing, and fails unless the system behind it answers."""

    def __init__(self, options: O, site: SiteSettings, files: ClusterDirectory, tag: str) -> None:
        """`tag` is letters, digits and "-", and no other cluster has it. Jobs carry it, so that they can be found."""
        self.options = options
        self.site = site
        self.files = files
        self.tag = tag

    @classmethod
    def unavailable(cls) -> str | None:
        """Why it cannot be used on this host. Quick, since the launcher asks."""
        return None

    @classmethod
    def fitted(cls, cache: Cache, options: O) -> Cache:  # noqa: ARG003
        """The cache that its workers use, given what the options came to on this host."""
        return cache

    @property
    def shares_disks(self) -> bool:
        """Whether its workers are on this host."""
        return False

    def require_dask(self) -> None:  # noqa: B027
        """Raises an InputError unless its workers take any Dask task."""


class JobBackend[O: ScalableOptions](Backend[O]):
    """Starts workers in jobs. Its methods raise ClusterError, with the system's own words."""

    has_fixed_places: ClassVar[bool] = False
    """Whether a worker's number says where it runs: the first `workers_per_job` in one place, and so on."""

    @property
    def shares_disks(self) -> bool:
        return self.is_local

    @property
    def workers_per_job(self) -> int:
        return 1

    @property
    def worker_memory(self) -> int | None:
        """The bytes that a job is sure to have for each of its workers."""
        return None

    @property
    def needs_storage_keys(self) -> bool:
        """Whether jobs get the session's environment through a system that stores it, and so without storage keys."""
        return False

    @property
    def poll_seconds(self) -> float:
        return self.site.poll_seconds

    @abstractmethod
    def script(self, job: Job) -> str:
        """What `submit` would hand over, for the user to read."""

    @abstractmethod
    async def submit(self, job: Job) -> str:
        """The system's id for it. Its output goes to `files.log(job.name)`."""

    @abstractmethod
    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        """One call for all. A job that is left out has vanished."""

    @abstractmethod
    async def cancel(self, ids: Sequence[str]) -> None:
        """Jobs that have ended already are no error."""

    @abstractmethod
    async def cancel_all(self) -> None:
        """Every job with the tag. Also called in another process, after the supervisor has died."""


class AttachedBackend[O: ClusterOptions](Backend[O]):
    """Uses the workers of a Dask scheduler that someone else runs."""

    is_local = True

    @abstractmethod
    def scheduler(self) -> tuple[str, Security | None]:
        """Its address, and what is needed to connect. May block. Called by the supervisor, and by each kernel."""


class PlatformBackend[O: ClusterOptions](Backend[O]):
    """Hands each task to a system that is not Dask."""

    is_local = True
    needs: ClassVar[tuple[str, str]]
    """A module, and the extra that installs it."""

    @classmethod
    def unavailable(cls) -> str | None:
        module, extra = cls.needs
        return None if find_spec(module) else f"It needs {module}. Install that, or hepdeck with its extra [{extra}]."

    @property
    @abstractmethod
    def workers(self) -> int:
        """How many it starts with."""

    def require_dask(self) -> None:
        raise InputError(f"{self.files.name!r} runs on {self.title}, so it has no Dask client. Use cluster.RDataFrame.")

    @abstractmethod
    def connect(self, launch: WorkerLaunch) -> Platform[Any]:
        """Called by the supervisor. Blocks, and raises a ClusterError."""
