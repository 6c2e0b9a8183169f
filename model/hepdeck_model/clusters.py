"""Asking for a cluster, and what it says about itself."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.sizes import parse_size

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


class ClusterOptions(UserInput):
    """The options of every backend. The launcher's form is made from the schema of a backend's subclass."""

    workers: int = Field(2, ge=0, le=MAX_WORKERS, title="Workers", description="Each uses one core.")
    cache: str | None = Field(
        None, title="Cache", description='A directory, or "off". Leave empty for your private cache.'
    )
    cache_limit: Annotated[str, AfterValidator(_size)] | None = Field(
        None, title="Cache size limit", description="Such as 50GB. Leave empty to keep the cache's present limit."
    )
    idle_minutes: float = Field(
        120,
        ge=0,
        allow_inf_nan=False,
        title="Stop when idle for (minutes)",
        description="0 keeps the cluster until you stop it.",
    )


class BackendInfo(Shape):
    """A place to run, as the launcher offers it."""

    name: str
    title: str
    options_schema: dict[str, Any]
    """JSON Schema of StartRequest.options."""


class StartRequest(UserInput):
    backend: str
    name: Annotated[str, AfterValidator(_name)] | None = None
    """Without one, the cluster takes its backend's name, numbered if that is in use."""
    options: dict[str, Any] = Field(default_factory=dict)


class ScaleRequest(UserInput):
    workers: int = Field(ge=0, le=MAX_WORKERS)


class ClusterStatus(Shape):
    name: str
    backend: str
    state: Literal["starting", "running", "unreachable", "ended"]
    """Running means that the scheduler answers; `ready` tells whether workers do."""
    message: str | None = None
    """Why it is in this state, or why workers are missing."""
    failed: bool = False
    """Whether it has given up on the missing workers, so that waiting is of no use."""
    started: float
    cache: str
    """The cache's directory, or "off"."""
    requested: int = 0
    connected: int = 0
    ready: int = 0
    """Connected workers on which ROOT has started."""
    active_runs: int = 0
