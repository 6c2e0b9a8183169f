"""Each tier's use and traffic over time."""

import math
import sqlite3
import time
from itertools import groupby

from hepdeck_model.contents import TierUsage
from hepdeck_server.facility.caches.messages import History, HistoryQuery, Sample, Series
from hepdeck_server.facility.database import Connection

FINE_HOURS = 12
"""The longest period that is drawn from single samples. Longer ones use the hourly sums."""

_POINTS = 240
_HOUR = 3600


def add(db: Connection, tier: int, before: TierUsage | None, now: TierUsage, time_before: float | None) -> None:
    hit, missed = (_growth(getattr(before, name, None), getattr(now, name)) for name in ("bytes_hit", "bytes_missed"))
    when = time.time()
    _store(db, tier, when, (now.bytes_used, now.limit, hit, missed, max(0.0, when - (time_before or when))))


def add_traffic(db: Connection, tier: int, when: float, hit: int, missed: int) -> None:
    """Add a run's traffic to a tier that keeps no counters itself."""
    _store(db, tier, when, (None, None, hit, missed, 0))


def _store(db: Connection, tier: int, when: float, figures: tuple[float | None, ...]) -> None:
    second = int(when)
    db.executemany(
        """INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        bytes_used = coalesce(excluded.bytes_used, bytes_used), capacity = coalesce(excluded.capacity, capacity),
        bytes_hit = coalesce(bytes_hit + excluded.bytes_hit, bytes_hit, excluded.bytes_hit),
        bytes_missed = coalesce(bytes_missed + excluded.bytes_missed, bytes_missed, excluded.bytes_missed),
        seconds = seconds + excluded.seconds""",
        [(hourly, tier, start, *figures) for hourly, start in enumerate([second, second - second % _HOUR])],
    )


def _growth(before: int | None, now: int | None) -> float | None:
    """Return a counter's increase. A counter that has fallen was reset, so its whole value is new."""
    if now is None:
        return None
    return 0.0 if before is None else float(now - before if now >= before else now)


def for_cache(db: Connection, cache: str, query: HistoryQuery, scan_seconds: float) -> History:
    hourly = query.hours > FINE_HOURS
    step = _HOUR if hourly else 1
    start = math.ceil((time.time() - query.hours * _HOUR) / step) * step
    # Each interval must be wide enough to hold a sample of every tier, or the sum over nodes would dip.
    width = math.ceil(max(query.hours * _HOUR / (_POINTS - 1), 2 * scan_seconds) / step) * step
    # Intervals hold different numbers of samples, so a rate is over the time that its own samples cover.
    rows = db.execute(
        """SELECT kind, max(:start, bin * :width) AS time, sum(used) AS bytes_used, sum(room) AS capacity,
            sum(hit) AS bytes_hit, sum(missed) AS bytes_missed,
            sum(hit / hours) AS bytes_hit_per_hour, sum(missed / hours) AS bytes_missed_per_hour
        FROM (SELECT kind, time / :width AS bin, avg(bytes_used) AS used, avg(capacity) AS room,
                sum(bytes_hit) AS hit, sum(bytes_missed) AS missed, sum(seconds) / 3600 AS hours
            FROM tiers CROSS JOIN samples ON tier = id AND hourly = :hourly AND time >= :start
            WHERE cache = :cache AND coalesce(:tier, id) = id GROUP BY id, bin)
        GROUP BY kind, bin ORDER BY kind, bin""",
        {"cache": cache, "tier": query.tier, "hourly": hourly, "start": start, "width": width},
    )
    by_kind = groupby(rows, lambda row: row["kind"])
    return History(start=start, series=[_series(kind, list(map(_sample, group))) for kind, group in by_kind])


def _series(kind: str, samples: list[Sample]) -> Series:
    def total(figures: list[int | None]) -> int | None:
        return None if set(figures) == {None} else sum(filter(None, figures))

    hit, missed = total([each.bytes_hit for each in samples]), total([each.bytes_missed for each in samples])
    return Series(kind=kind, samples=samples, bytes_hit=hit, bytes_missed=missed)


def _sample(row: sqlite3.Row) -> Sample:
    return Sample.model_validate({name: row[name] and round(row[name]) for name in Sample.model_fields})
