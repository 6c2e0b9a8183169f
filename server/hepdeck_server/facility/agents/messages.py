"""What agents and the app say to each other."""

from typing import Literal

from pydantic import Field

from hepdeck_model.contents import CachedFile, TierUsage
from hepdeck_model.facility.clusters import Count, Reported
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.facility.caches.messages import JobKind, MappedFile

MAX_CHANGES = 1000
MAX_NOTE = 2000


class TierReport(Reported):
    cache: str = Field(max_length=63)
    kind: Literal["journal", "xcache", "bucket", "prefetch"]
    location: str = Field(max_length=4096)
    abilities: list[JobKind] = Field(max_length=20)
    usage: TierUsage | None = None
    problem: str | None = Field(None, max_length=MAX_NOTE)
    remark: str | None = Field(None, max_length=MAX_NOTE)


class TierReceipt(Shape):
    id: int
    indexed: int
    """How many of its files the app knows."""


class KeyQuery(UserInput):
    offset: Count = 0


class Keys(Shape):
    keys: list[str]
    """Empty after the last."""


class Changes(Reported):
    files: list[CachedFile] = Field(default_factory=list, max_length=MAX_CHANGES)
    """New or changed."""
    gone: list[str] = Field(default_factory=list, max_length=MAX_CHANGES)
    """Their keys."""


class Order(Shape):
    step: int
    url: str
    key: str | None
    tree: str | None


class Work(Shape):
    """Some steps of one job on one tier."""

    job: int
    kind: JobKind
    orders: list[Order]
    pinned_too: bool
    columns: list[str]
    watermarks: tuple[int, int] | None


class Offer(Shape):
    work: Work | None
    """null if none has come up in some seconds."""


class Outcome(Reported):
    step: Count
    state: Literal["done", "skipped", "failed"]
    bytes: Count = 0
    note: str | None = Field(None, max_length=MAX_NOTE)


class Outcomes(Reported):
    job: Count
    outcomes: list[Outcome] = Field(max_length=MAX_CHANGES)


class Standing(Shape):
    is_running: bool
    """Whether the job still is."""


class Question(Shape):
    """Which columns of a file a tier has."""

    id: str
    tier: int
    url: str
    tree: str | None


class Questions(Shape):
    questions: list[Question]


class Answer(Reported):
    id: str = Field(max_length=100)
    mapped: MappedFile | None = None
    error: str | None = Field(None, max_length=MAX_NOTE)
