"""What the jobqueue backend and its driver tell each other."""

from pathlib import Path
from typing import Any, Literal

from hepdeck_model.shape import Shape

type Operation = Literal["defaults", "script", "submit", "cancel"]


class Request(Shape):
    operation: Operation
    job_class: str
    arguments: dict[str, Any]
    directives: list[str]
    tag: str
    scheduler: str
    script: Path
    """hepdeck's own job script, which the job class runs in place of Python."""
    key: str
    cores: int
    memory: int
    walltime: int | None
    queue: str | None
    account: str | None
    ids: list[str]
    """The jobs to cancel."""


class SiteDefaults(Shape):
    """What the job class and the site's jobqueue.yaml decide. Sizes are in bytes, and the walltime in seconds."""

    cores: int | None = None
    memory_per_core: int | None = None
    walltime: int | None = None
    disk: int | None = None
    transfers_files: bool = False


class Answer(Shape):
    text: str = ""
    defaults: SiteDefaults = SiteDefaults()
