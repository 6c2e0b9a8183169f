"""Each tier's use and traffic over time."""

import sqlite3
import time
from itertools import groupby

from hepdeck_model.contents import TierUsage
from hepdeck_server.facility.caches.messages import History, HistoryQuery, Sample, Series
from hepdeck_server.facility.database import Connection

FINE_HOURS = 12
"""The longest period that is drawn from single samples. Longer ones use the hourly sums."""

_POINTS = 240


def add(db: Connection, tier: int, before: TierUsage | None, now: TierUsage) -> None:
    traffic = [_growth(getattr(before, name, None), getattr(now, name)) for name in ("bytes_hit", "bytes_missed")]
    second = int(time.time())
    db.executemany(
        """INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        bytes_used = excluded.bytes_used, capacity = excluded.capacity,
        bytes_hit = coalesce(bytes_hit, 0) + excluded.bytes_hit,
        bytes_missed = coalesce(bytes_missed, 0) + excluded.bytes_missed""",
        [
            (hourly, tier, when, now.bytes_used, now.limit, *traffic)
            for hourly, when in enumerate([second, second - second % 3600])
        ],
    )


def _growth(before: int | None, now: int | None) -> float | None:
    """Return a counter's increase. A counter that has fallen was reset, so its whole value is new."""
    if now is None:
        return None
    return 0.0 if before is None else float(now - before if now >= before else now)


def for_cache(db: Connection, cache: str, query: HistoryQuery, scan_seconds: float) -> History:
    hourly = query.hours > FINE_HOURS
    # Each interval must be wide enough to hold a sample of every tier, or the sum over nodes would dip.
    width = max(query.hours * 3600 / (_POINTS - 1), 3600 * hourly, 2 * scan_seconds)
    rows = db.execute(
        """SELECT kind, bin * :width AS time, sum(used) AS bytes_used, sum(room) AS capacity,
            sum(hit) AS bytes_hit, sum(missed) AS bytes_missed
        FROM (SELECT kind, CAST(time / :width AS INTEGER) AS bin, avg(bytes_used) AS used, avg(capacity) AS room,
                sum(bytes_hit) AS hit, sum(bytes_missed) AS missed
            FROM tiers CROSS JOIN samples ON tier = id AND hourly = :hourly AND time >= :since
            WHERE cache = :cache AND coalesce(:tier, id) = id GROUP BY id, bin)
        GROUP BY kind, bin ORDER BY kind, bin""",
        {"cache": cache, "tier": query.tier, "hourly": hourly, "since": time.time() - query.hours * 3600}
        | {"width": float(width)},
    )
    return History(
        series=[
            Series(kind=kind, samples=[_sample(row) for row in group])
            for kind, group in groupby(rows, lambda row: row["kind"])
        ]
    )


def _sample(row: sqlite3.Row) -> Sample:
    return Sample.model_validate({name: row[name] and round(row[name]) for name in Sample.model_fields})
