"""Facility jobs and pins, as the app and its clients exchange them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hepdeck_model.clusters import Size
from hepdeck_model.facility.clusters import Count
from hepdeck_model.facility.datasets import Offset
from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.file_lists import MAX_CHARACTERS, MAX_FILES
from hepdeck_model.text.sizes import parse_size

type JobKind = Literal["evict", "pin", "unpin", "warm", "verify", "watermarks", "scan"]
type JobState = Literal["draft", "running", "done", "failed", "cancelled"]

_CHOICES = ("files", "urls", "text", "dataset", "search", "unused_seconds", "orphans")
_FIELDS = {
    "evict": (*_CHOICES, "pinned_too"),
    "pin": (*_CHOICES, "group", "sizes"),
    "unpin": _CHOICES,
    "verify": _CHOICES,
    "warm": ("urls", "text", "dataset", "columns", "tree"),
    "watermarks": ("limit", "low_watermark"),
    "scan": (),
}


class JobRequest(UserInput):
    """Asks for a job on the files that meet every given condition."""

    kind: JobKind
    cache: str = Field(max_length=63)
    tier: int | None = Field(None, ge=0, lt=2**63)
    """By default, every tier of the cache that supports this kind of job."""
    files: list[Annotated[int, Field(ge=0, lt=2**63)]] | None = Field(None, min_length=1, max_length=MAX_FILES)
    """Rows of the list of files, by their `id`. Each is one copy, in one tier."""
    urls: list[Annotated[str, Field(min_length=1, max_length=8192)]] | None = Field(
        None, min_length=1, max_length=MAX_FILES
    )
    text: str | None = Field(None, min_length=1, max_length=MAX_CHARACTERS)
    """In place of `urls`: a list of files in any form that the import of a dataset takes."""
    sizes: dict[str, Count] | None = Field(None, max_length=MAX_FILES)
    """By URL, the sizes of files that may not be cached yet. A quota pays those until a scan finds the true ones."""
    dataset: str | None = Field(None, min_length=1, max_length=255)
    """In place of `urls`: a name in the register."""
    search: str | None = Field(None, min_length=1, max_length=4096)
    """A search, as in the list of files. * means all files."""
    unused_seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    orphans: bool = False
    pinned_too: bool = False
    """Evict pinned files too."""
    group: str | None = Field(None, min_length=1, max_length=255)
    """Charge the pins to this group's quota, and not to the caller's own."""
    columns: list[Annotated[str, Field(min_length=1, max_length=1000)]] | None = Field(
        None, min_length=1, max_length=10_000
    )
    """The columns to warm: names, with or without wildcards."""
    tree: str | None = Field(None, min_length=1, max_length=1000)
    limit: Size | None = None
    """The high watermark, such as 2TB."""
    low_watermark: Size | None = None
    """By default, nine tenths of the limit."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = {name for name, value in self if value is not None and value is not False}
        if stray := given - {"kind", "cache", "tier", *_FIELDS[self.kind]}:
            raise ValueError(f"A job of the kind {self.kind} takes no {', '.join(sorted(stray))}.")
        if len(given & {"urls", "text", "dataset"}) > 1:
            raise ValueError("Give URLs or a dataset, not both.")
        if (choices := [name for name in _CHOICES if name in _FIELDS[self.kind]]) and not given & {*choices}:
            raise ValueError(f"Say which files to {self.kind}, by one of: {', '.join(choices)}.")
        if self.kind == "warm" and not self.columns:
            raise ValueError("Say which columns to warm, such as nMuon and Muon_*. * means all.")
        if self.kind == "watermarks" and not (self.limit and 0 < self.watermarks[1] < self.watermarks[0]):
            raise ValueError("Give a limit, and a low watermark below it or none.")
        return self

    @property
    def watermarks(self) -> tuple[int, int]:
        """The high and the low watermark, in bytes."""
        limit = parse_size(self.limit or "")
        return limit, parse_size(self.low_watermark) if self.low_watermark else limit * 9 // 10


class Job(Shape):
    """A job on a cache. Its steps are fixed when it is drafted: one for each file in each tier, or for each tier."""

    id: int
    kind: JobKind
    cache: str
    owner: str
    summary: str
    """The request, in words."""
    state: JobState
    """A draft changes nothing, and is dropped after an hour. A job has failed if any of its steps has."""
    created: float
    ended: float | None
    steps: int
    steps_ended: int
    steps_failed: int
    bytes: int
    """The estimated bytes to free or check, or the whole size of the files to pin. 0 for a warming."""
    bytes_done: int
    remarks: list[str]
    """What the draft leaves out, and why."""
    waiting_for: str | None
    """Why a running job makes no progress, if it waits for an unreachable tier or for an earlier job."""
    queued: bool
    """Whether the job has been started, but none of its steps has begun."""
    refusal: str | None
    """Why a draft cannot be started now."""


class PinQuery(UserInput):
    cache: str | None = Field(None, max_length=63)
    search: str = Field("", max_length=4096)
    """Text that the URL or the owner must contain, ignoring case."""
    offset: Offset = 0
    limit: int = Field(100, ge=1, le=1000)


class Pin(Shape):
    """One owner's pin of a file in one tier."""

    url: str
    cache: str | None = None
    """The cache's name, if a facility manages it."""
    kind: str
    node: str | None = None
    owner: str | None = None
    """null for a pin that was not made through a facility."""
    group: str | None = None
    """The group whose quota pays, if one does."""
    bytes: int
    """The file's whole size, or 0 while that is not known."""


class PinPage(Shape):
    pins: list[Pin]
    """By cache, URL and owner."""
    total: int
