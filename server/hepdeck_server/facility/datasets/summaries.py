"""Describes registered datasets and their files, with how much of them each cache holds."""

import json
import sqlite3

from hepdeck_model.facility.datasets import (
    DatasetFile,
    DatasetFilePage,
    DatasetFileQuery,
    DatasetPage,
    DatasetQuery,
    DatasetSummary,
    Presence,
)
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.datasets import store
from hepdeck_server.facility.messages import Caller

_OF_DATASET = "SELECT address FROM dataset_files WHERE dataset = ?"


def summary(db: Connection, caller: Caller, dataset: int) -> DatasetSummary:
    return _summary(db, caller, store.by_id(db, dataset))


def page(db: Connection, caller: Caller, query: DatasetQuery) -> DatasetPage:
    found = "FROM datasets WHERE instr(lower(name || ' ' || description || ' ' || owner), lower(:search))"
    rows = db.execute(f"SELECT * {found} ORDER BY name LIMIT :limit OFFSET :offset", dict(query)).fetchall()
    total = db.execute(f"SELECT count(*) {found}", dict(query)).fetchone()[0]
    return DatasetPage(datasets=[_summary(db, caller, row) for row in rows], total=total)


def files(db: Connection, dataset: int, query: DatasetFileQuery) -> DatasetFilePage:
    total = store.by_id(db, dataset)["files"]
    rows = db.execute(
        "SELECT * FROM dataset_files WHERE dataset = ? AND position >= ? ORDER BY position LIMIT ?",
        (dataset, query.offset, query.limit),
    ).fetchall()
    return DatasetFilePage(
        files=[DatasetFile(**row, caches=_presence(db, "?", row["address"])) for row in rows], total=total
    )


def _summary(db: Connection, caller: Caller, row: sqlite3.Row) -> DatasetSummary:
    is_cached = "EXISTS (SELECT 1 FROM files WHERE files.url = address AND bytes_cached)"
    cached = db.execute(
        f"SELECT count(*) FROM dataset_files WHERE dataset = ? AND {is_cached}", (row["id"],)
    ).fetchone()[0]
    return DatasetSummary.model_validate(
        dict(row)
        | {"trees": json.loads(row["trees"]), "metadata": json.loads(row["metadata"]), "files_cached": cached}
        | {"editable": store.may_change(caller, row), "caches": _presence(db, _OF_DATASET, row["id"]) if cached else []}
    )


def _presence(db: Connection, addresses: str, value: object) -> list[Presence]:
    rows = db.execute(
        f"""SELECT cache, nullif(agent, '') AS node, count(*) AS files, total(bytes_cached) AS bytes_cached,
        iif(count(size) = count(*), total(size), NULL) AS size, sum(pinned) AS pinned, max(last_use) AS last_use,
        sum(seconds_saved) AS seconds_saved, json_group_array(DISTINCT made_by) AS made_by,
        json_group_array(DISTINCT used_by) AS used_by
        FROM files INDEXED BY files_by_url CROSS JOIN tiers ON tiers.id = tier
        WHERE url IN ({addresses}) AND bytes_cached GROUP BY tier ORDER BY 4 DESC LIMIT 10""",
        (value,),
    )
    return [
        Presence.model_validate(dict(row) | {name: _accounts(row[name]) for name in ("made_by", "used_by")})
        for row in rows
    ]


def _accounts(lists: str) -> list[str]:
    return sorted({name for each in json.loads(lists) for name in json.loads(each)})
