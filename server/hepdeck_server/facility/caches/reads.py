"""Records what runs have read through the shared caches, for the replay and for tiers without counters."""

from hepdeck_model.facility.clusters import Report, RunFigures
from hepdeck_server.facility.caches import history
from hepdeck_server.facility.database import Connection


def record(db: Connection, report: Report, run: RunFigures, when: float) -> None:
    """A cluster names a cache by its tiers' locations, joined by "+"."""
    tiers = db.execute("SELECT id, cache, kind, agent, location FROM tiers").fetchall()
    by_location = {tier["location"]: tier for tier in tiers}

    def parts_of(cache: str) -> list[str]:
        return [location for location in by_location if f"+{location}+" in f"+{cache}+"]

    known = {cache: parts_of(cache) for cache in {use.cache for use in report.uses}}
    rows = []
    # A report has no order of reading, and a dataset's files are mostly listed by name.
    for use in sorted(report.uses, key=lambda each: each.url):
        if known[use.cache] and (use.bytes_from_cache or use.bytes_from_origin):
            tier = by_location[known[use.cache][0]]
            node = (use.node or "") if tier["agent"] and tier["kind"] == "journal" else ""
            rows.append((tier["cache"], node, when, use.url, use.bytes_from_cache, use.bytes_from_origin))
    db.executemany("INSERT INTO reads VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
    for tier in map(by_location.__getitem__, parts_of(report.cluster.cache)):
        if tier["kind"] == "bucket" and run.bytes_from_bucket is not None:
            history.add_traffic(db, tier["id"], when, run.bytes_from_bucket, run.bytes_from_origin)
