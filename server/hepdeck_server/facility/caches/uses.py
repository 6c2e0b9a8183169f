"""Counts which users read which files, from the reports of runs."""

from collections.abc import Iterable

from hepdeck_server.facility.caches.messages import PopularFile, Popularity, PopularityQuery, UserUse, UserUses
from hepdeck_server.facility.database import Connection


def record(db: Connection, user: str, addresses: Iterable[str], when: float) -> None:
    """Count one run of `user` for each of the files."""
    rows = [{"url": url, "user": user, "time": when} for url in set(addresses)]
    again = "ON CONFLICT DO UPDATE SET runs = runs + 1, last_use = max(last_use, :time)"
    db.executemany(f"INSERT INTO uses VALUES (:url, :user, 1, :time) {again}", rows)
    db.executemany(f"INSERT INTO popularity VALUES (:url, 1, :time) {again}", rows)


def users_of(db: Connection, url: str) -> list[str]:
    return [row[0] for row in db.execute("SELECT user FROM uses WHERE url = ? ORDER BY last_use DESC LIMIT 20", (url,))]


def popularity(db: Connection, query: PopularityQuery) -> Popularity:
    source = "uses WHERE user = :user" if query.user else "popularity"
    rows = db.execute(
        f"""SELECT url, runs, last_use, (SELECT coalesce(max(bytes_cached), 0) FROM files WHERE url = page.url)
        AS bytes_cached FROM (SELECT * FROM {source} ORDER BY runs DESC, last_use DESC LIMIT :limit OFFSET :offset)
        AS page ORDER BY runs DESC, last_use DESC""",
        dict(query),
    ).fetchall()
    total = db.execute(f"SELECT count(*) FROM {source}", dict(query)).fetchone()[0]
    return Popularity(files=[PopularFile(**row, users=users_of(db, row["url"])) for row in rows], total=total)


def by_user(db: Connection) -> UserUses:
    rows = db.execute(
        """SELECT user, count(*) AS files, sum(runs) AS reads, max(last_use) AS last_use
        FROM uses GROUP BY user ORDER BY reads DESC LIMIT 1000"""
    )
    return UserUses(users=[UserUse(**row) for row in rows])
