"""Asking for a cluster, and what it says about itself."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.sizes import parse_size

MAX_WORKERS = 10_000


def is_cluster_name(name: str) -> bool:
    """Names become directories, URLs and Python strings, so they are kept plain."""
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
    """Why it cannot be used here."""
    options_schema: dict[str, Any]
    """JSON Schema of StartRequest.options."""


class StartRequest(UserInput):
    backend: str
    """The name of a backend or of a site profile."""
    name: Annotated[str, AfterValidator(_name)] | None = None
    """Without one, the cluster takes its backend's name, numbered if that is in use."""
    options: dict[str, Any] = Field(default_factory=dict)


class ScaleRequest(UserInput):
    workers: int = Field(ge=0, le=MAX_WORKERS)
    min_workers: int | None = Field(None, ge=0)
    """With this, the cluster grows towards `workers` when there is work, and shrinks to this when there is none."""

    @model_validator(mode="after")
    def _minimum_fits(self) -> Self:
        _check_minimum(self.min_workers, self.workers)
        return self


class JobStatus(Shape):
    """One job of a batch system, one login on a host, or one local process."""

    name: str
    """Ours, such as job-3. Its log has this name."""
    id: str | None = None
    """The batch system's."""
    state: Literal["queued", "held", "running", "ended"]
    """Held is any wait that will not end by itself, such as one for a closed partition."""
    workers: int
    reason: str | None = None
    """Why it waits, or how it ended, in the batch system's words."""
    node: str | None = None
    exit_code: int | None = None
    log_tail: str | None = None
    """Of a job that ended before its workers were ready."""


class CredentialStatus(Shape):
    """A credential of the user's that the cluster's workers are given."""

    kind: Literal["x509", "kerberos", "token", "s3"]
    expires: float | None = None
    problem: str | None = None
    """Why it cannot be read or sent."""


class ClusterStatus(Shape):
    name: str
    backend: str
    """The backend or profile that it was started with."""
    state: Literal["starting", "running", "unreachable", "ended"]
    """Running means that the scheduler answers; `ready` tells whether workers do."""
    message: str | None = None
    """Why it is in this state, or why workers are missing."""
    failed: bool = False
    """Whether it has given up on the missing workers. Scaling makes it try again."""
    started: float
    cache: str
    """As `cache=` would name it."""
    scale: ScaleRequest | None = None
    """What the user has asked for. None where someone else decides."""
    requested: int = 0
    """The workers that it wants now. This and the counts that follow are of workers, not jobs."""
    queued: int = 0
    """In jobs that are queued or held."""
    running: int = 0
    connected: int = 0
    ready: int = 0
    """Connected workers on which ROOT has started."""
    attainable: int = 0
    """How many can be expected: those requested, less those whose jobs are held or have just failed."""
    jobs: list[JobStatus] = Field(default_factory=list)
    """All that live, and the latest that ended."""
    credentials: list[CredentialStatus] = Field(default_factory=list)
    has_dashboard: bool = False
    """Whether its tasks run on a Dask scheduler of its own."""
    active_runs: int = 0
    stops_at: float | None = None
    """When it will stop, unless it gets work."""
    stopped_by: str | None = None
    """The admin of the facility who had it stopped. `message` has their reason."""
