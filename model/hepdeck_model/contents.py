"""What caches hold. A figure that a kind of cache does not keep is None."""

from hepdeck_model.shape import Shape


class TierUsage(Shape):
    kind: str
    location: str
    bytes_used: int | None = None
    """The space taken, with all overhead."""
    files: int | None = None
    limit: int | None = None
    """The high watermark: eviction starts here."""
    low_watermark: int | None = None
    """Eviction stops here."""
    bytes_pinned: int | None = None
    bytes_hit: int | None = None
    bytes_missed: int | None = None
    """With the one before, what readers have been given from the cache, and from origins by way of it."""


class CachedFile(Shape):
    url: str
    """Without credentials. A query that chooses content shows as its digest."""
    size: int | None
    """The whole file's, at its origin."""
    bytes_cached: int
    """Distinct bytes."""
    hits: int | None = None
    """How many opens were given at least one cached byte."""
    last_use: float | None = None
    pinned: bool = False
    orphan: bool = False
    """Left-over data or bookkeeping, from which no read can be served."""
    kind: str
    key: str
    """The cache's own name for it."""


class Verdict(Shape):
    """The outcome of checking one cached file."""

    url: str
    bytes_checked: int
    bytes_damaged: int = 0
    problem: str | None = None
