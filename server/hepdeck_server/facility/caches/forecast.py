"""Tells what other capacities, and pins of datasets, would have done for the reads that a cache has seen."""

import json
import time
from collections import Counter

from hepdeck_model.errors import CacheError
from hepdeck_server.facility.caches import replay, tiers
from hepdeck_server.facility.caches.messages import CapacityOutcome, Forecast, ForecastQuery, PinAdvice
from hepdeck_server.facility.caches.replay import Read, Watermarks
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.state import FacilityState

_FACTORS = (0.25, 0.5, 1, 1.5, 2, 4, 8)
_MOST_READS = 200_000
_DATASETS_TRIED = 5


def for_cache(db: Connection, facility: FacilityState, cache: str, query: ForecastQuery) -> Forecast:
    marks = _watermarks(db, facility, cache)
    rows = db.execute(
        """SELECT node, url, bytes_hit, bytes_missed, time FROM reads WHERE cache = ? AND time >= ?
        ORDER BY time DESC, id DESC LIMIT ?""",
        (cache, time.time() - query.hours * 3600, _MOST_READS),
    ).fetchall()
    reads = [Read(*row[:4]) for row in reversed(rows)]
    pins = "SELECT url FROM files WHERE pinned AND tier IN (SELECT id FROM tiers WHERE cache = ?)"
    pinned = {url for (url,) in db.execute(pins, (cache,))}
    missed = {
        factor: replay.bytes_missed(reads, Watermarks(marks.high * factor, marks.low * factor), pinned)
        for factor in _FACTORS
    }
    advice = (
        PinAdvice(id=number, name=name, bytes_saved=missed[1] - replay.bytes_missed(reads, marks, pinned | files))
        for number, name, files in _most_missed_datasets(db, reads, pinned)
    )
    return Forecast(
        reads=len(reads),
        start=rows[-1]["time"] if rows else None,
        bytes_read=sum(each.bytes_hit + each.bytes_missed for each in reads),
        bytes_missed=sum(each.bytes_missed for each in reads),
        capacities=[
            CapacityOutcome(factor=factor, capacity=round(marks.high * factor), bytes_missed=size)
            for factor, size in missed.items()
        ],
        pins=sorted((each for each in advice if each.bytes_saved > 0), key=lambda each: -each.bytes_saved),
    )


def _watermarks(db: Connection, facility: FacilityState, cache: str) -> Watermarks:
    """Return the mean watermarks of the cache's nodes. Of a journal in front of another tier, the other decides."""
    own = [each for each in tiers.states(db, facility) if each.cache == cache]
    last = [each for each in own if each.kind != "journal"] or own
    limits = [(usage.limit, usage.low_watermark) for each in last if (usage := each.usage) and usage.limit]
    if not limits:
        raise CacheError(f"The capacity of the cache {cache!r} is not known, so its reads cannot be replayed.")
    high, low = sum(limit for limit, _ in limits), sum(low or 0.9 * limit for limit, low in limits)
    return Watermarks(high / len(limits), low / len(limits))


def _most_missed_datasets(db: Connection, reads: list[Read], pinned: set[str]) -> list[tuple[int, str, set[str]]]:
    """Return the id, the name and the files of the datasets that were fetched again the most."""
    again, seen = Counter[str](), set[tuple[str, str]]()
    for read in reads:
        if (read.node, read.url) in seen and not read.bytes_hit and read.url not in pinned:
            again[read.url] += read.bytes_missed
        seen.add((read.node, read.url))
    members = "SELECT dataset, address FROM dataset_files WHERE address IN (SELECT value FROM json_each(?))"
    by_dataset = Counter[int]()
    for dataset, url in db.execute(members, (json.dumps(list(again)),)) if again else ():
        by_dataset[dataset] += again[url]
    return [
        (
            dataset,
            db.execute("SELECT name FROM datasets WHERE id = ?", (dataset,)).fetchone()[0],
            {url for (url,) in db.execute("SELECT address FROM dataset_files WHERE dataset = ?", (dataset,))},
        )
        for dataset, _ in by_dataset.most_common(_DATASETS_TRIED)
    ]
