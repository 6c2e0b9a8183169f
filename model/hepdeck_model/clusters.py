"""Requests to start and scale a cluster, and a cluster's status."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.sizes import parse_size

MAX_WORKERS = 10_000


def is_cluster_name(name: str) -> bool:
    """Return whether `name` is plain enough for a cluster. Names become directories, URLs and Python strings."""
    return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", name) is not None


def _name(name: str) -> str:
    if not is_cluster_name(name):
        raise ValueError("use up to 63 letters, digits, '.', '_' and '-', starting with a letter or digit")
    return name


def _size(text: str) -> str:
    parse_size(text)
    return text


Size = Annotated[str, AfterValidator(_size)]


def _joined(value: object) -> object:
    return ":".join(map(str, value)) if isinstance(value, list | tuple) else value


def _check_minimum(minimum: int | None, workers: int) -> None:
    if minimum is not None and minimum > workers:
        raise ValueError(f"min_workers ({minimum}) is above workers ({workers})")


class ClusterOptions(UserInput):
    """The options of every backend. The launcher's form is made from the schema of a backend's subclass."""

    cache: str | None = Field(
        None,
        title="Cache",
        description='A directory, a named cache, root://xcache, s3://bucket or "off". Leave empty for your own.',
    )
    cache_limit: Size | None = Field(
        None, title="Cache size limit", description="Such as 50GB. Leave empty to keep the cache's present limit."
    )
    slow_mounts: Annotated[str | None, BeforeValidator(_joined)] = Field(
        None, title="Slow mounts", description="Directories whose files are cached too, such as /eos:/nfs/data."
    )
    offline: bool = Field(
        False, title="Allow offline use", description="Read cached files unchecked while their origin is down."
    )
    idle_minutes: float = Field(
        120,
        ge=0,
        allow_inf_nan=False,
        title="Stop when idle for (minutes)",
        description="0 keeps the cluster until you stop it.",
    )


class ScalableOptions(ClusterOptions):
    """The options of every backend that starts its own workers."""

    workers: int = Field(2, ge=0, le=MAX_WORKERS, title="Workers", description="Each uses one core.")
    min_workers: int | None = Field(
        None, ge=0, title="Shrink when idle to", description="Workers to keep between runs. Leave empty to keep all."
    )

    @model_validator(mode="after")
    def _minimum_fits(self) -> Self:
        _check_minimum(self.min_workers, self.workers)
        return self


class BackendInfo(Shape):
    """A backend or a site profile, as the launcher offers it."""

    name: str
    title: str
    description: str | None = None
    unavailable: str | None = None
    """Why the backend cannot be used here."""
    options_schema: dict[str, Any]
    """JSON Schema of StartRequest.options."""


class StartRequest(UserInput):
    backend: str
    """The name of a backend or of a site profile."""
    name: Annotated[str, AfterValidator(_name)] | None = None
    """The cluster's name. The default is the backend's name, with a number if that is in use."""
    options: dict[str, Any] = Field(default_factory=dict)


class ScaleRequest(UserInput):
    workers: int = Field(ge=0, le=MAX_WORKERS)
    min_workers: int | None = Field(None, ge=0)
    """If set, the cluster grows towards `workers` when there is work, and shrinks to this when there is none."""

    @model_validator(mode="after")
    def _minimum_fits(self) -> Self:
        _check_minimum(self.min_workers, self.workers)
        return self


class JobStatus(Shape):
    """One job of a batch system, one login on a host, or one local process."""

    name: str
    """hepdeck's name for the job, such as job-3. The job's log has this name."""
    id: str | None = None
    """The batch system's id of the job."""
    state: Literal["queued", "held", "running", "ended"]
    """A job is held if its wait will not end by itself, such as a wait for a closed partition."""
    workers: int
    reason: str | None = None
    """Why the job waits, or how it ended, in the batch system's words."""
    node: str | None = None
    exit_code: int | None = None
    log_tail: str | None = None
    """The end of the log, for a job that ended before its workers were ready."""


class CredentialStatus(Shape):
    """A credential of the user's that the cluster's workers are given."""

    kind: Literal["x509", "kerberos", "token", "s3"]
    expires: float | None = None
    problem: str | None = None
    """Why the credential cannot be read or sent."""


class ClusterStatus(Shape):
    name: str
    backend: str
    """The backend or profile that the cluster was started with."""
    state: Literal["starting", "running", "unreachable", "ended"]
    """A cluster is running if its scheduler answers. `ready` tells whether workers do."""
    message: str | None = None
    """Why the cluster is in this state, or why workers are missing."""
    stalled: str | None = None
    """Why connected workers may be making no progress. `message` has this too."""
    awaited_server: str | None = None
    """An origin's server that workers have been waiting for, if they have for some seconds."""
    failed: bool = False
    """Whether the cluster has given up on the missing workers. Scaling makes it try again."""
    started: float
    cache: str
    """The `cache=` value that names the cluster's cache."""
    scale: ScaleRequest | None = None
    """The size that the user has asked for. None if hepdeck does not control the size."""
    requested: int = 0
    """The number of workers that the cluster wants now. The counts that follow are also of workers, not jobs."""
    queued: int = 0
    """Workers in jobs that are queued or held."""
    running: int = 0
    connected: int = 0
    ready: int = 0
    """Connected workers on which ROOT has started."""
    attainable: int = 0
    """The workers that can be expected: those requested, less those whose jobs are held or have just failed."""
    jobs: list[JobStatus] = Field(default_factory=list)
    """All live jobs, and the latest jobs that ended."""
    credentials: list[CredentialStatus] = Field(default_factory=list)
    has_dashboard: bool = False
    """Whether the cluster's tasks run on a Dask scheduler of its own."""
    active_runs: int = 0
    stops_at: float | None = None
    """When the cluster will stop, unless it gets work."""
    stopped_by: str | None = None
    """The facility admin who stopped the cluster. `message` has their reason."""
