"""The app's state, in SQLite. Each folder in migrations/ takes it to the version that the folder is named for."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Concatenate

import psutil

from hepdeck_model.errors import Error, InputError

type Connection = sqlite3.Connection

_MIGRATIONS = Path(__file__).parent / "migrations"
VERSION = max(int(folder.name) for folder in _MIGRATIONS.iterdir())
_APPLICATION_ID = int.from_bytes(b"hepd")
_READERS = 4
# The write-ahead log needs shared memory, which these filesystems do not provide.
_NETWORK_FILESYSTEMS = ("nfs", "afs", "cifs", "smb", "ceph", "lustre", "gpfs", "beegfs", "fuse.")


class StateError(Error):
    """A database that cannot be opened, read or written."""


class Database:
    """Runs each call as one transaction in a thread. `work` gets a connection, and an exception rolls back."""

    def __init__(self, path: Path) -> None:
        _migrate(path)
        self._path = path
        self._writer = ThreadPoolExecutor(1, "write")
        self._readers = ThreadPoolExecutor(_READERS, "read")
        self._thread_local = threading.local()
        self._connections: list[Connection] = []

    async def read[**P, T](self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **named: P.kwargs) -> T:
        return await self._submit(self._readers, "BEGIN", lambda db: work(db, *args, **named))

    async def write[**P, T](self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **named: P.kwargs) -> T:
        return await self._submit(self._writer, "BEGIN IMMEDIATE", lambda db: work(db, *args, **named))

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        for connection in self._connections:
            connection.close()

    async def _submit[T](self, threads: ThreadPoolExecutor, begin: str, work: Callable[[Connection], T]) -> T:
        return await asyncio.wrap_future(threads.submit(self._transact, begin, work))

    def _transact[T](self, begin: str, work: Callable[[Connection], T]) -> T:
        if not hasattr(self._thread_local, "connection"):
            self._thread_local.connection = connect(self._path)
            self._connections.append(self._thread_local.connection)
        connection: Connection = self._thread_local.connection
        try:
            with connection:
                connection.execute(begin)
                return work(connection)
        except OverflowError:
            raise InputError("A number is too large to store.") from None


def connect(path: Path) -> Connection:
    connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    # With NORMAL, a power cut may undo the last transactions, and a kill undoes none.
    connection.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536;"
        "PRAGMA mmap_size = 2000000000; PRAGMA journal_size_limit = 67108864"
    )
    return connection


def _migrate(path: Path) -> None:
    _check_local(path.parent)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)
        with closing(connect(path)) as db:
            _version(db, path)
            db.execute("PRAGMA journal_mode = WAL")
            db.autocommit = True  # in its usual mode, executescript would commit first
            db.execute("BEGIN IMMEDIATE")
            for version in range(_version(db, path) + 1, VERSION + 1):
                for script in sorted((_MIGRATIONS / str(version)).glob("*.sql")):
                    db.executescript(script.read_text(encoding="utf-8"))
                db.executescript(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {version}")
            db.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise StateError(f"Cannot open the database {path}: {getattr(error, 'strerror', error)}.") from None


def _version(db: Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    is_empty = not version and not db.execute("SELECT 1 FROM sqlite_schema").fetchone()
    if not is_empty and db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StateError(f"{path} is another program's database. Give the facility a directory of its own.")
    if version > VERSION:
        raise StateError(
            f"The database {path} has version {version}, from a newer hepdeck; this one reads version {VERSION}. "
            "It was left as it is. Upgrade hepdeck."
        )
    return version


def _check_local(directory: Path) -> None:
    above = [each for each in psutil.disk_partitions(all=True) if directory.resolve().is_relative_to(each.mountpoint)]
    mount = max(above, key=lambda each: len(each.mountpoint), default=None)
    if mount and mount.fstype.startswith(_NETWORK_FILESYSTEMS) and "overlay" not in mount.fstype:
        raise StateError(
            f"{directory} is on {mount.fstype}, where the database is not safe. "
            "Set `directory` in the [facility] table to one on a local disk."
        )
