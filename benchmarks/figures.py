"""What a benchmark measured, and how that compares with the targets."""

import statistics

from pydantic import Field, computed_field

from hepdeck_model.shape import Shape

SPACE_LIMIT = 1.02
SPACE_ALLOWANCE = 16_000
"""The bytes that a cache may spend on each file, beyond its data."""
STOCK_XCACHE = "stock through an XCache"
BUCKET = "object cache"


class Settings(Shape):
    files: int
    events: int
    """The number of events in each file."""
    repeat: int
    partitions: int
    """Stock's npartitions."""
    workers: int = 2
    round_trip: float = 0.02
    rate: float = 10e6


class Series(Shape):
    """Runs of one side in one state."""

    seconds: list[float]
    origin_bytes: list[int]
    """The bytes that the origin sent in each run, by the relay's count."""

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds)

    @property
    def median_bytes(self) -> float:
        return statistics.median(self.origin_bytes)


class CacheFigures(Shape):
    name: str
    cold: Series
    warm: Series
    disk_bytes: int


class Ratio(Shape):
    name: str
    value: float
    limit: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool:
        return self.value <= self.limit


def verdict(name: str, value: float, *, most: float | None = None, least: float | None = None) -> str:
    """Return the report's line for a figure that has a target."""
    is_met = (most is None or value <= most) and (least is None or value >= least)
    target = f"at least {least:g}" if most is None else f"at most {most:g}"
    return f"  {name}: {value:.3g} (target: {target}, {'met' if is_met else 'MISSED'})"


class Figures(Shape):
    settings: Settings
    machine: dict[str, str]
    start_seconds: dict[str, float]
    """Each side's time from starting Python to having workers."""
    stock_first: Series
    hepdeck_first: Series
    stock_origin: Series
    hepdeck_cold: Series
    stock_disk: Series
    hepdeck_warm: Series
    hepdeck_restarted: Series
    caches: list[CacheFigures] = Field(default_factory=list)
    """The figures of the kinds of cache other than the journal."""
    dataset_bytes: int
    """The distinct bytes that one run reads."""
    cache_bytes: int
    cache_files: int
    cache_distinct_bytes: int
    """The distinct bytes of all the files that went through the cache."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ratios(self) -> list[Ratio]:
        ratios = [
            Ratio(
                name="cold / stock from the origin",
                value=self.hepdeck_cold.median_seconds / self.stock_origin.median_seconds,
                limit=0.85,
            ),
            Ratio(
                name="warm / stock on local disk",
                value=self.hepdeck_warm.median_seconds / self.stock_disk.median_seconds,
                limit=0.35,
            ),
            Ratio(
                name="cache on disk / distinct bytes read",
                value=self.cache_bytes / self.cache_distinct_bytes,
                limit=SPACE_LIMIT + SPACE_ALLOWANCE * self.cache_files / self.cache_distinct_bytes,
            ),
        ]
        for cache in self.caches:
            if cache.name == STOCK_XCACHE:
                warm = self.hepdeck_warm.median_seconds / cache.warm.median_seconds
                ratios.append(Ratio(name="warm / stock through a warm XCache", value=warm, limit=1 / 1.8))
            elif cache.name == BUCKET:
                cold = cache.cold.median_seconds / self.stock_origin.median_seconds
                ratios.append(Ratio(name="object cache, cold / stock from the origin", value=cold, limit=1.15))
        return ratios
