"""Registered datasets. Every user may read all of them, and change their own."""

import json
import sqlite3
import time

from hepdeck_model.errors import InputError
from hepdeck_model.facility import dataset_rules
from hepdeck_model.facility.datasets import (
    DatasetChange,
    Definition,
    Imported,
    ImportRequest,
    RegisteredDefinition,
)
from hepdeck_model.shape import suggestion
from hepdeck_model.text import catalogue_names
from hepdeck_server.api.errors import ConflictError, ForbiddenError, NotFoundError
from hepdeck_server.facility import audit
from hepdeck_server.facility.caches.addresses import address
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.messages import Caller

_SHOWN_TREES = 5


def by_id(db: Connection, dataset: int) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute("SELECT * FROM datasets WHERE id = ?", (dataset,)).fetchone()
    if not row:
        raise NotFoundError("There is no such dataset.")
    return row


def may_change(caller: Caller, row: sqlite3.Row) -> bool:
    return caller.is_admin or row["owner"] == caller.name


def files_of(db: Connection, name: str) -> list[tuple[str, str, str | None]]:
    """Return the URL, address and tree of each file of a dataset."""
    files = "SELECT url, address, tree FROM dataset_files WHERE dataset = ? ORDER BY position"
    return list(map(tuple, db.execute(files, (_by_name(db, name)["id"],))))


def definition(db: Connection, name: str) -> RegisteredDefinition:
    row = _by_name(db, name)
    urls, _, trees = zip(*files_of(db, name), strict=True)
    replicas = db.execute(
        "SELECT url, replicas FROM dataset_files WHERE dataset = ? AND replicas != '[]'", (row["id"],)
    )
    return RegisteredDefinition(
        id=row["id"],
        name=name,
        files=list(urls),
        trees=list(trees if len(set(trees)) > 1 else trees[:1]),
        metadata=json.loads(row["metadata"]),
        replicas={url: json.loads(others) for url, others in replicas},
    )


def add(db: Connection, caller: Caller, request: ImportRequest, datasets: list[Definition]) -> list[Imported]:
    imported = []
    for dataset in datasets:
        if old := _find(db, dataset.name):
            if not request.replace:
                raise InputError(f"{old['owner']} has registered {dataset.name!r}. Replace it, or choose another name.")
            check_right(caller, old)
        else:
            _check_not_of_a_catalogue(dataset.name)
        number = None if request.dry_run else _store(db, caller, dataset, request.description)
        imported.append(Imported(id=number, name=dataset.name, files=len(dataset.files), replaced=bool(old)))
    return imported


def change(db: Connection, caller: Caller, dataset: int, wanted: DatasetChange) -> None:
    check_right(caller, row := by_id(db, dataset))
    if wanted.changed not in (None, row["changed"]):
        raise ConflictError(
            f"Someone has changed this dataset since you opened it, and it is now named {row['name']!r}. "
            "Nothing was saved. Edit it again."
        )
    if wanted.owner not in (None, row["owner"]) and not caller.is_admin:
        raise ForbiddenError("Only an admin may give a dataset to someone else.")
    if wanted.name not in (None, row["name"]):
        dataset_rules.check_name(name := wanted.name or "", "A dataset's name")
        _check_not_of_a_catalogue(name)
        if _find(db, name):
            raise InputError(f"There is a dataset named {name!r} already.")
    dataset_rules.check_text(wanted.description or "", "The description")
    dataset_rules.check_metadata(wanted.metadata or {}, row["name"])
    given = wanted.model_dump(exclude_none=True, exclude={"changed"})
    values = dict(row) | given | ({"metadata": json.dumps(wanted.metadata)} if "metadata" in given else {})
    db.execute(
        """UPDATE datasets SET name = :name, owner = :owner, description = :description, metadata = :metadata,
        changed = :now WHERE id = :id""",
        values | {"now": time.time()},
    )
    audit.record(db, caller.name, "change dataset", row["name"], json.dumps(given, ensure_ascii=False))


def delete(db: Connection, caller: Caller, dataset: int) -> None:
    check_right(caller, row := by_id(db, dataset))
    if db.execute("SELECT 1 FROM warm_policies WHERE dataset = ?", (dataset,)).fetchone():
        raise ConflictError(f"{row['name']!r} is kept warm. Stop that first.")
    db.execute("DELETE FROM datasets WHERE id = ?", (dataset,))
    audit.record(db, caller.name, "delete dataset", row["name"], f"{row['files']:,} files, owned by {row['owner']}")


def _store(db: Connection, caller: Caller, dataset: Definition, description: str) -> int:
    trees = json.dumps(list(dict.fromkeys(dataset.trees))[:_SHOWN_TREES])
    (number,) = db.execute(
        """INSERT INTO datasets VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        description = coalesce(nullif(excluded.description, ''), description), trees = excluded.trees,
        metadata = excluded.metadata, files = excluded.files, changed = excluded.changed RETURNING id""",
        (dataset.name, caller.name, description, trees, json.dumps(dataset.metadata), len(dataset.files), time.time()),
    ).fetchone()
    db.execute("DELETE FROM dataset_files WHERE dataset = ?", (number,))
    files = enumerate(zip(dataset.files, dataset_rules.trees_of(dataset), strict=True))
    rows = [
        (number, position, url, address(url), tree, json.dumps(dataset.replicas.get(url, [])))
        for position, (url, tree) in files
    ]
    db.executemany("INSERT INTO dataset_files VALUES (?, ?, ?, ?, ?, ?)", rows)
    audit.record(db, caller.name, "register dataset", dataset.name, f"{len(rows):,} files")
    return int(number)


def _find(db: Connection, name: str) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute("SELECT * FROM datasets WHERE name = ?", (name,)).fetchone()
    return row


def _by_name(db: Connection, name: str) -> sqlite3.Row:
    if not (row := _find(db, name)):
        near = suggestion(name, (each[0] for each in db.execute("SELECT name FROM datasets LIMIT 5000")))
        raise NotFoundError(f"The facility has no dataset named {name!r}.{near}")
    return row


def _check_not_of_a_catalogue(name: str) -> None:
    if catalogue_names.is_valid(name):
        raise InputError(f"The name {name!r} would hide the catalogue's dataset from every user. Choose another.")


def check_right(caller: Caller, row: sqlite3.Row) -> None:
    if not may_change(caller, row):
        raise ForbiddenError(f"Only {row['owner']} or an admin may change {row['name']!r}.")
