"""The wire shapes of the overview and the contents. Times are seconds since the Unix epoch."""

from typing import Literal

from pydantic import Field

from hepdeck_model.contents import CachedFile, ColumnMap, TierUsage
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.facility.messages import Paging

MAX_COUNTED = 10_000

type JobKind = Literal["evict", "pin", "unpin", "warm", "verify", "watermarks", "scan"]


class TierState(Shape):
    """One cache of one kind in one place, such as a node's journal."""

    id: int
    cache: str
    kind: str
    agent: str | None
    """null if the app reaches it itself."""
    location: str
    problem: str | None
    """Why it is unreachable; null if it is not."""
    remark: str | None
    """What it cannot tell, and why."""
    last_seen: float | None
    """When it was last reached; null if never."""
    usage: TierUsage | None
    """As last seen. `limit` is its capacity, and `bytes_hit` the origin traffic that it has saved."""
    abilities: list[JobKind]


class CacheState(Shape):
    name: str
    tiers: list[TierState]
    """Empty until an agent reports."""


class Overview(Shape):
    caches: list[CacheState]
    origins: list[str]
    """Those from which files may be warmed."""


class HistoryQuery(UserInput):
    hours: float = Field(24, gt=0, le=400 * 24)
    tier: int | None = Field(None, ge=0, lt=2**63)
    """Only this one."""


class Sample(Shape):
    """A figure that the kind does not keep is null."""

    time: float
    bytes_used: int | None
    capacity: int | None
    bytes_hit: int | None
    """Since the sample before: the origin traffic saved."""
    bytes_missed: int | None
    """Since the sample before."""


class Series(Shape):
    kind: str
    samples: list[Sample]
    """Up to 240, summed over the nodes, the oldest first."""


class History(Shape):
    series: list[Series]


class FileSearch(Paging):
    search: str = Field("", max_length=4096)
    """A part of the URL, in any case; or, with * or ?, the whole URL."""
    sort: Literal["last_use", "url", "size", "bytes_cached", "hits"] = "last_use"
    descending: bool = True
    cache: str | None = Field(None, max_length=63)
    tier: int | None = Field(None, ge=0, lt=2**63)
    only: Literal["pinned", "orphan"] | None = None


class IndexedFile(CachedFile):
    """`node` is the agent's name."""

    id: int
    cache: str
    tier: int
    users: list[str]
    """Whose runs have read it, the latest first; up to 20."""
    pinned_by: list[str]
    """Empty for a pin that was made outside the app."""


class IndexPage(Shape):
    files: list[IndexedFile]
    total: int
    more: bool
    """A search stops counting at 10,000. Then `total` is that, and this is true."""


class ColumnsQuery(UserInput):
    file: int = Field(ge=0, lt=2**63)
    tree: str | None = Field(None, max_length=1000)


class MappedFile(Shape):
    trees: list[str]
    map: ColumnMap
    """Of the tree that was asked for; else of Events, or of the first."""


class PopularityQuery(Paging):
    user: str | None = Field(None, max_length=255)
    """Count only this user's runs."""


class PopularFile(Shape):
    url: str
    runs: int
    last_use: float
    users: list[str]
    bytes_cached: int
    """In the tier that has most of it."""


class Popularity(Shape):
    files: list[PopularFile]
    """Those that most runs have read, first."""
    total: int


class UserUse(Shape):
    user: str
    files: int
    reads: int
    """One for each file of each run."""
    last_use: float


class UserUses(Shape):
    users: list[UserUse]
