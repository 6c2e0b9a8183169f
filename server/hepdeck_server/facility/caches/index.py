"""The searchable index of the files of all tiers, as their agents last reported them."""

import json
import re
import sqlite3
from typing import Any

from hepdeck_server.api.errors import NotFoundError
from hepdeck_server.facility.agent_control.messages import FileChanges, KeyPage
from hepdeck_server.facility.caches import uses
from hepdeck_server.facility.caches.messages import MAX_COUNTED, FileSearch, IndexedFile, IndexPage
from hepdeck_server.facility.database import Connection

_KEYS_PER_PAGE = 20_000
# Up to this many matches are fetched and sorted. With more, a scan in the requested order soon fills a page.
_SORTED = 20_000
_LISTS = ("made_by", "used_by")
_CHANGING = ("size", "bytes_cached", "hits", "last_use", "pinned", "orphan", "seconds_saved", *_LISTS)
_ROWS = "SELECT files.*, cache, kind, nullif(agent, '') AS node FROM files JOIN tiers ON tiers.id = tier"


def change(db: Connection, tier: int, changes: FileChanges) -> None:
    listed = json.dumps([*changes.gone, *(file.key for file in changes.files)])

    def known() -> int:
        among = "SELECT count(*) FROM files WHERE tier = ? AND key IN (SELECT value FROM json_each(?))"
        return int(db.execute(among, (tier, listed)).fetchone()[0])

    before = known()
    rows = [
        dict(file) | {name: json.dumps(getattr(file, name)) for name in _LISTS} | {"tier": tier}
        for file in changes.files
    ]
    db.executemany("DELETE FROM files WHERE tier = ? AND key = ?", [(tier, key) for key in changes.gone])
    db.executemany("DELETE FROM files WHERE tier = :tier AND key = :key AND url != :url", rows)
    # Insert all rows in one statement, since the full-text index writes a segment at the end of each statement.
    names, updates = ("key", "url", *_CHANGING), ", ".join(f"{name} = excluded.{name}" for name in _CHANGING)
    db.execute(f"CREATE TEMP TABLE IF NOT EXISTS news ({', '.join(names)})")
    db.executemany(f"INSERT INTO news VALUES (:{', :'.join(names)})", rows)
    insert = f"INSERT INTO files (tier, {', '.join(names)}) SELECT ?, * FROM news WHERE true"
    db.execute(f"{insert} ON CONFLICT DO UPDATE SET {updates}", (tier,))
    db.execute("DELETE FROM news")
    db.execute("UPDATE tiers SET indexed = indexed + ? WHERE id = ?", (known() - before, tier))


def keys(db: Connection, tier: int, offset: int) -> KeyPage:
    rows = db.execute(
        "SELECT key FROM files WHERE tier = ? ORDER BY key LIMIT ? OFFSET ?", (tier, _KEYS_PER_PAGE, offset)
    )
    return KeyPage(keys=[row[0] for row in rows])


def matching(search: str) -> tuple[str, dict[str, Any]]:
    """Return the SQL condition on `files.url` for a search, and its parameters."""
    if re.search(r"[*?]", search):
        return "files.url GLOB :glob", {"glob": search.replace("[", "[[]")}
    return "files.url LIKE :exact ESCAPE '!'", {"exact": "%{}%".format(re.sub(r"[%_!]", r"!\g<0>", search))}


def _trigrams(search: str) -> str:
    """Return a coarser query for the trigram index. Overlapping trigrams would add little, and each costs a pass."""
    parts = re.findall(r"[^*?\"\x00]{3,}", search)
    runs = {part[min(at, len(part) - 3) :][:3] for part in parts for at in range(0, len(part), 3)}
    return " AND ".join(f'"{run}"' for run in sorted(runs))


def page(db: Connection, query: FileSearch) -> IndexPage:
    chosen = db.execute(
        "SELECT id, indexed FROM tiers WHERE coalesce(:cache, cache) = cache AND coalesce(:tier, id) = id", dict(query)
    ).fetchall()
    values: dict[str, Any] = dict(query) | {"tiers": json.dumps([row["id"] for row in chosen]), "most": _SORTED + 1}
    total = sum(row["indexed"] for row in chosen)
    # A + keeps SQLite from using the index of that column. A few files are quicker to sort than to scan for.
    is_few = total <= _SORTED
    conditions = [f"{'' if is_few else '+'}tier IN (SELECT value FROM json_each(:tiers))", *filter(None, [query.only])]
    if query.search:
        condition, more = matching(query.search)
        conditions.append(condition)
        values |= more
    where = " AND ".join(conditions)
    if query.search or query.only:
        source = "files"
        if not is_few and (trigrams := _trigrams(query.search)):
            source = "file_names(:trigrams) CROSS JOIN files ON files.id = file_names.rowid"
            values["trigrams"] = trigrams
        found = [row[0] for row in db.execute(f"SELECT files.id FROM {source} WHERE {where} LIMIT :most", values)]
        total = len(found)
        if is_few := total <= _SORTED:
            where, values["found"] = "files.id IN (SELECT value FROM json_each(:found))", json.dumps(found)
    direction = "DESC" if query.descending else "ASC"
    order = f"{'+' if is_few else ''}files.{query.sort} {direction}, tier {direction}, files.id {direction}"
    ids = db.execute(f"SELECT id FROM files WHERE {where} ORDER BY {order} LIMIT :limit OFFSET :offset", values)
    files = [_indexed_file(db, file_row(db, row[0])) for row in ids.fetchall()]
    is_capped = bool(query.search or query.only) and total > MAX_COUNTED
    return IndexPage(files=files, total=MAX_COUNTED if is_capped else total, more=is_capped)


def file_row(db: Connection, file: int) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute(f"{_ROWS} WHERE files.id = ?", (file,)).fetchone()
    if not row:
        raise NotFoundError("This file is no longer cached.")
    return row


def _indexed_file(db: Connection, row: sqlite3.Row) -> IndexedFile:
    owners = db.execute("SELECT owner FROM pins WHERE tier = :tier AND url = :url", dict(row))
    fields = dict(row) | {name: json.loads(row[name]) for name in _LISTS}
    return IndexedFile(**fields, users=uses.users_of(db, row["url"]), pinned_by=[each[0] for each in owners])
