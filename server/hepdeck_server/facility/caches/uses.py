"""Who uses what, from the files in the reports of runs."""

from collections.abc import Iterable

from hepdeck_cache.journal import address_of
from hepdeck_server.facility.database import Connection


def record(db: Connection, user: str, urls: Iterable[str], when: float) -> None:
    """Count one run of `user` for each of the files."""
    rows = [{"url": url, "user": user, "time": when} for url in set(map(address_of, urls)) if url]
    again = "ON CONFLICT DO UPDATE SET runs = runs + 1, last_use = max(last_use, :time)"
    db.executemany(f"INSERT INTO uses VALUES (:url, :user, 1, :time) {again}", rows)
    db.executemany(f"INSERT INTO popularity VALUES (:url, 1, :time) {again}", rows)
