"""The contents of caches. A figure that a kind of cache does not keep is None."""

from typing import Literal, Self

from pydantic import Field, computed_field, model_validator

from hepdeck_model.shape import Shape, UserInput
from hepdeck_model.text.file_lists import MAX_FILES


class TierUsage(Shape):
    kind: str
    location: str
    node: str | None = None
    """The tier's node, for a cache that each node has."""
    bytes_used: int | None = None
    """The space taken, with all overhead."""
    files: int | None = None
    limit: int | None = None
    """The high watermark: eviction starts here."""
    low_watermark: int | None = None
    """Eviction stops here."""
    bytes_pinned: int | None = None
    bytes_hit: int | None = None
    """The bytes that readers got from the tier."""
    bytes_missed: int | None = None
    """The bytes that readers got from origins through the tier."""
    seconds_saved: float | None = None
    """The CPU time that the shared columns which are there now have spared their users."""


class CachedFile(Shape):
    url: str
    """The file's URL without credentials. A query that selects content shows as its digest."""
    size: int | None
    """The size of the whole file at its origin."""
    bytes_cached: int
    """The number of distinct bytes of the file that are cached."""
    hits: int | None = None
    """How many opens were given at least one cached byte."""
    last_use: float | None = None
    pinned: bool = False
    orphan: bool = False
    """Whether this is left-over data or bookkeeping, from which no read can be served."""
    kind: str
    node: str | None = None
    key: str
    """The tier's own name for the file."""
    columns: tuple[str, ...] = ()
    """In a reuse store, the names of the file's stored columns and selections."""
    made_by: tuple[str, ...] = ()
    used_by: tuple[str, ...] = ()
    seconds_saved: float | None = None
    """For shared columns: the accounts that have stored and taken some, and the CPU time that taking them has saved."""


class Verdict(Shape):
    """The outcome of checking one cached file."""

    url: str
    node: str | None = None
    bytes_checked: int
    bytes_damaged: int = 0
    problem: str | None = None


class FileQuery(UserInput):
    search: str = Field("", max_length=4096)
    """Text that the URL must contain, ignoring case; or a pattern with wildcards for the whole URL."""
    sort: Literal["last_use", "url", "size", "bytes_cached", "hits"] = "last_use"
    descending: bool = True
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=1000)


class FilePage(Shape):
    files: list[CachedFile]
    total: int
    """The number of files that match the query."""


class Eviction(UserInput):
    """The files to remove: those that meet every condition."""

    urls: list[str] | None = Field(None, max_length=MAX_FILES)
    pattern: str | None = Field(None, min_length=1, max_length=4096)
    """Wildcards, matched against the whole URL. A * also matches slashes."""
    unused_seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    orphans: bool = False
    pinned_too: bool = False
    dry_run: bool = False

    @model_validator(mode="after")
    def _names_files(self) -> Self:
        if self.urls is None and self.pattern is None and self.unused_seconds is None and not self.orphans:
            raise ValueError("Say what to evict: URLs, a pattern, an age, or orphans. The pattern * means all.")
        return self


class CachedShare(Shape):
    bytes: int
    """The compressed size of the data in the files."""
    bytes_cached: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float:
        """The cached share of the bytes, from 0 to 1. It is 1 if there is nothing to cache."""
        return self.bytes_cached / self.bytes if self.bytes else 1.0


class CachedColumn(CachedShare):
    name: str
    type: str
    entries: list[tuple[int, int]]
    """The starts and stops of the entries whose values are wholly cached."""


class ColumnMap(Shape):
    """Which columns and entries of one file are cached, in any tier or node."""

    url: str
    tree: str
    entries: int
    columns: list[CachedColumn]


class FileCoverage(CachedShare):
    url: str
    nodes: list[str]
    """The nodes that hold a part of the file."""


class Coverage(CachedShare):
    """How much is cached of what a run over some columns and files would read."""

    nodes: dict[str, int]
    """Cached bytes by place: a node, or a cache that all nodes share."""
    files: list[FileCoverage]
