"""The wire shapes of the caches' overview and list of files. Times are seconds since the Unix epoch."""

from typing import Literal

from pydantic import Field

from hepdeck_model.contents import CachedFile, TierUsage
from hepdeck_model.facility.jobs import JobKind
from hepdeck_model.shape import Shape, UserInput
from hepdeck_server.facility.messages import Paging

MAX_COUNTED = 10_000


class TierState(Shape):
    """One cache of one kind in one place, such as a node's journal."""

    id: int
    cache: str
    kind: str
    agent: str | None
    """null if the app's own agent manages the tier."""
    location: str
    problem: str | None
    """Why the tier is unreachable; null if it is reachable."""
    remark: str | None
    """Which figures the tier cannot give, and why."""
    last_seen: float | None
    """When the tier was last reached; null if never."""
    usage: TierUsage | None
    """The last reported usage. `limit` is the tier's capacity, and `bytes_hit` the origin traffic that it has saved."""
    abilities: list[JobKind]


class CacheState(Shape):
    name: str
    tiers: list[TierState]
    """Empty until an agent reports."""


class Overview(Shape):
    caches: list[CacheState]
    origins: list[str]
    """The origins from which files may be warmed."""


class HistoryQuery(UserInput):
    hours: float = Field(24, gt=0, le=400 * 24)
    tier: int | None = Field(None, ge=0, lt=2**63)
    """Restrict the history to this tier."""


class Sample(Shape):
    """A cache's figures at one time. A figure that this kind of tier does not keep is null."""

    time: float
    bytes_used: int | None
    capacity: int | None
    bytes_hit: int | None
    """The origin traffic saved since the previous sample."""
    bytes_missed: int | None
    """The bytes fetched from origins since the previous sample."""
    bytes_hit_per_hour: int | None
    bytes_missed_per_hour: int | None


class Series(Shape):
    kind: str
    samples: list[Sample]
    """Up to 240 samples, summed over the nodes, the oldest first."""
    bytes_hit: int | None
    bytes_missed: int | None
    """The sums of the samples."""


class History(Shape):
    start: float
    """The period's start. One of more than 12 hours starts on the hour."""
    series: list[Series]


class ForecastQuery(UserInput):
    hours: float = Field(30 * 24, gt=0, le=90 * 24)


class CapacityOutcome(Shape):
    factor: float
    """The capacity, as a multiple of the present one."""
    capacity: int
    """On each node, for a cache that each node has."""
    bytes_missed: int


class PinAdvice(Shape):
    """A dataset, and the origin traffic that pinning it alone would have saved at the present capacity."""

    id: int
    name: str
    bytes_saved: int


class Forecast(Shape):
    """The outcome of replaying a period's reads, or the latest 200,000 of them."""

    reads: int
    """Counts each file once for each run that read it."""
    start: float | None
    """The time of the first of those reads."""
    bytes_read: int
    bytes_missed: int
    """What the reads have really fetched from origins."""
    capacities: list[CapacityOutcome]
    pins: list[PinAdvice]


class FileSearch(Paging):
    search: str = Field("", max_length=4096)
    """A part of the URL, in any case; or, with * or ?, the whole URL."""
    sort: Literal["last_use", "url", "size", "bytes_cached", "hits"] = "last_use"
    descending: bool = True
    cache: str | None = Field(None, max_length=63)
    tier: int | None = Field(None, ge=0, lt=2**63)
    only: Literal["pinned", "orphan"] | None = None


class IndexedFile(CachedFile):
    """A cached file in the app's index. `node` is the name of its tier's agent."""

    id: int
    cache: str
    tier: int
    users: list[str]
    """Up to 20 users whose runs have read the file, the latest first."""
    pinned_by: list[str]
    """Who has pinned the file. Empty for a pin that was made outside the app."""


class IndexPage(Shape):
    files: list[IndexedFile]
    total: int
    more: bool
    """Whether the search stopped counting at 10,000 matches. `total` is then 10,000."""


class ColumnsQuery(UserInput):
    file: int = Field(ge=0, lt=2**63)
    tree: str | None = Field(None, max_length=1000)


class PopularityQuery(Paging):
    user: str | None = Field(None, max_length=255)
    """Count only this user's runs."""


class PopularFile(Shape):
    url: str
    runs: int
    last_use: float
    users: list[str]
    bytes_cached: int
    """The cached bytes in the tier that holds most of the file."""


class Popularity(Shape):
    files: list[PopularFile]
    """The files that most runs have read come first."""
    total: int


class UserUse(Shape):
    user: str
    files: int
    reads: int
    """Counts each file once for each run that read it."""
    last_use: float


class UserUses(Shape):
    users: list[UserUse]
