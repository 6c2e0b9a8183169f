"""The store of one user's partial results and columns: a folder for each input file, under a size limit.

Items appear whole, by a rename, and nothing is locked. So any number of processes and hosts can share the directory.
"""

import errno
import hashlib
import os
import re
import shutil
import stat
import time
import uuid
from collections.abc import Buffer, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from hepdeck_cache.calls import readable
from hepdeck_cache.disk.reserve import FOR_RESULTS, DiskReserve, Space
from hepdeck_cache.journal.addresses import meanings
from hepdeck_cache.maintenance import searching
from hepdeck_cache.reuse import items
from hepdeck_cache.reuse.items import DamagedError, Label
from hepdeck_cache.reuse.version_1 import Version1Store
from hepdeck_cache.tier import Tier
from hepdeck_model import home
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError

_VARIABLE = "HEPDECK_REUSE_STORE"
_KEY = re.compile(r"[0-9a-f]{32}")
_COLUMN = re.compile(rf"{_KEY.pattern}-column-({_KEY.pattern})(-whole)?")
_DRAFTS = "drafts"
_ABANDONED_SECONDS = 24 * 3600
_LOW_WATERMARK = 0.85
_SWEEPS_PER_FILL = 50
_LEAST_DISK_USE = 4096
_FLOOR = "floor"
# An item counts as in use for this long. Evicting one shows that the store is too small for all of today's work.
_IN_USE_SECONDS = 3600


@dataclass(frozen=True)
class _ItemFile:
    last_use: float
    size: int
    path: Path

    @property
    def worth(self) -> int:
        """The nanoseconds that each byte saves, with which the name ends."""
        digits = self.path.suffix[1:]
        return int(digits) if digits.isdecimal() else 0


class ReuseStore(Tier):
    kind = "reuse"
    title = "The store of results and columns"
    is_on_node = True

    def __init__(self, directory: str | None, limit: int) -> None:
        """Without a directory, the store is in the user's cache directory."""
        self._directory = Path(directory).expanduser() if directory else home.cache_directory() / "reuse"
        # The version is in the name, so that a newer format, and whatever else the directory holds, is left alone.
        self._top = self._directory / items.FORMAT
        self._version_1 = Version1Store(self._directory)
        self._reserve = DiskReserve(self._top, FOR_RESULTS)
        self._names: dict[str, str] = {}
        self.limit = limit

    @classmethod
    def of_this_process(cls) -> "ReuseStore | None":
        limit, _, directory = os.environ.get(_VARIABLE, "").partition(" ")
        return cls(directory, int(limit)) if limit else None

    @property
    def location(self) -> str:
        return str(self._directory)

    @cached_property
    def largest_item(self) -> int:
        """The size limit of one item. A larger item would evict too many others."""
        return min(self._reserve.under_ceiling(self.limit) // 10, Space.at(self._top).size // 40)

    def variables(self) -> dict[str, str]:
        return {_VARIABLE: f"{self.limit} {self._directory}"}

    def prepare(self) -> None:
        # Version 1's items go first, since they may be what fills the disk.
        with suppress(OSError):
            self._version_1.remove()
        with self._as_cache_errors():
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._top.mkdir(mode=0o700, exist_ok=True)
            status = self._top.lstat()
            if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
                raise CacheError(f"{self._top} must be a directory of your own, with mode 700. It cannot be shared.")
            self._reserve.make_room(0, self._free)
            with suppress(OSError):
                self._reserve.follow_remote_quota(self.limit, self._bytes_held, self._shrink_to)
            (self._top / _DRAFTS).mkdir(exist_ok=True)

    def share(self, address: str, content: str) -> None:
        """Give `address` the folder of another copy of this content, or else offer its own folder to such copies."""
        own, offered = self._folder(address), self._folder(content)
        if own.is_dir() != offered.is_dir():
            link, target = (offered, own) if own.is_dir() else (own, offered)
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(os.path.relpath(target.resolve(), link.parent.resolve()))

    def first_stamp(self, address: str, copy: str, stamp: str) -> str:
        """Return the stamp that a copy had when it first took another copy's item. At that time it is `stamp`."""
        # A link that leads nowhere takes no disk block, and counts as no item.
        mark = self._folder(address) / f"{copy}.copy"
        with suppress(FileExistsError):
            if not mark.parent.exists():  # for an item of the group's store
                mark.parent.mkdir(parents=True, exist_ok=True)
            mark.symlink_to(stamp)
        return str(mark.readlink())

    def named(self, address: str, prefix: str) -> list[Path]:
        """Return the paths of a file's items whose names start with `prefix`, the most recently used first."""
        found = _item_files(self._folder(address), prefix)
        return [each.path for each in sorted(found, key=lambda each: -each.last_use)]

    def by_name(self, address: str, prefix: str) -> dict[str, str]:
        """Return the paths of the same items, by the names that they were put under."""
        with suppress(FileNotFoundError), os.scandir(self._folder(address)) as entries:
            return {each.name.partition(".")[0]: each.path for each in entries if each.name.startswith(prefix)}
        return {}

    def admits(self, size: int, seconds: float) -> bool:
        """Whether an item saves more for its size than those that were evicted lately while they were in use."""
        with suppress(OSError, ValueError):
            floor = self._top / _FLOOR
            return floor.stat().st_mtime < time.time() - _IN_USE_SECONDS or _worth(size, seconds) > int(
                floor.read_text()
            )
        return True

    def put(self, name: str, payload: Sequence[Buffer], label: Label, seconds: float) -> Path:
        """Store an item that saves `seconds`. Raises an OSError, also if it would lie in the disk's reserve."""
        size = sum(memoryview(part).nbytes for part in payload)
        self._require_room(size)
        path = self._folder(label.address) / f"{name}.{_worth(size, seconds)}"
        with self._draft() as draft:
            checksum, size = items.write(draft, payload, label), _disk_use(draft.stat())
            self._require_room(size, is_written=True)
            if not path.parent.is_dir():
                _remove_if_dangling(path.parent)
                path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
        # Measuring the store is slow. Done at random, it happens equally often however many processes fill the store.
        limit = self._reserve.under_ceiling(self.limit)
        if checksum % 2**32 < 2**32 * size * _SWEEPS_PER_FILL / limit:
            self._remove_abandoned_drafts()
            self._shrink_to(int(limit * _LOW_WATERMARK))
        return path

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        path = self._top / _DRAFTS / uuid.uuid4().hex
        try:
            yield path
        except BaseException:
            with suppress(OSError):
                is_exhausted = self._reserve.is_quota_exhausted()
                path.unlink(missing_ok=True)
                if is_exhausted:
                    self._reserve.shrink_under_quota(self._bytes_held(), self._shrink_to)
            raise

    def usage(self) -> TierUsage:
        with self._as_cache_errors():
            folders = list(filter(None, map(self._of_any_version, self._keys())))
        limit = self._reserve.under_ceiling(self.limit)
        return TierUsage(
            kind=self.kind,
            location=self.location,
            bytes_used=sum(map(_total, folders)),
            files=len(folders),
            limit=limit,
            low_watermark=int(limit * _LOW_WATERMARK),
        )

    def files(self) -> Iterator[CachedFile]:
        with self._as_cache_errors():
            files = filter(None, map(self._cached_file, self._keys()))
            yield from sorted(files, key=lambda file: -(file.last_use or 0))

    def file(self, url: str) -> CachedFile | None:
        keys = [url] if _KEY.fullmatch(url) else [self._folder(readable(each)).name for each in meanings(url)]
        with self._as_cache_errors():
            return next(filter(None, map(self._cached_file, keys)), None)

    def evict(self, file: CachedFile) -> None:
        folder = self._by_key(file.key)
        with self._as_cache_errors(), suppress(FileNotFoundError):
            self._version_1.evict(file.key)
            (self._top / _FLOOR).unlink(missing_ok=True)
            shutil.rmtree(folder.resolve() if self._is_link_within(folder) else folder)

    def stored_column(self, name: str, search: str, remove: bool) -> Iterator[CachedFile]:
        """Yield the files that have a column of this name, with the bytes that it takes. With `remove`, clear it."""
        matches = searching(search)
        for file in [file for file in self.files() if name in file.columns and matches(file.url)]:
            with self._as_cache_errors():
                stored = ((each, _COLUMN.fullmatch(each.path.stem)) for each in _item_files(self._by_key(file.key)))
                own = [each for each, found in stored if found and self._names.get(found[1]) == name]
                for each in own if remove else ():
                    _remove(each.path)
            yield file.model_copy(update={"bytes_cached": _total(own)})

    def verify(self, file: CachedFile) -> Verdict:
        checked = damaged = 0
        with self._as_cache_errors():
            for each in _item_files(self._by_key(file.key)):
                checked += each.size
                try:
                    with suppress(FileNotFoundError), items.opened(each.path) as item:
                        item.verify()
                except DamagedError:
                    damaged += each.size
        problem = "A stored result or column does not match its checksum." if damaged else None
        return Verdict(url=file.url, bytes_checked=checked, bytes_damaged=damaged, problem=problem)

    def _cached_file(self, key: str) -> CachedFile | None:
        if not (stored := self._of_any_version(key)):
            return None
        source = next(filter(None, (items.input_file(each.path) for each in stored)), None)
        return CachedFile(
            url=source.address if source else key,
            size=source.size if source else None,
            bytes_cached=_total(stored),
            last_use=max(each.last_use for each in stored),
            orphan=not any(_can_be_served(each.path) for each in stored),
            kind=self.kind,
            key=key,
            columns=self._column_names(stored),
        )

    def _column_names(self, stored: Iterable[_ItemFile]) -> tuple[str, ...]:
        """A column has the same key for every chunk of every file, so one label of each key is enough."""
        names = set()
        for each in stored:
            if found := _COLUMN.fullmatch(each.path.stem):
                if found[1] not in self._names:
                    with suppress(FileNotFoundError, DamagedError), items.opened(each.path) as item:
                        self._names[found[1]] = item.label.column.name if item.label.column else ""
                names.add(self._names.get(found[1]))
        return tuple(sorted(filter(None, names)))

    def _keys(self) -> set[str]:
        return {*(folder.name for folder in self._folders()), *self._version_1.keys()}

    def _of_any_version(self, key: str) -> list[_ItemFile]:
        return _item_files(self._by_key(key)) + _measured(self._version_1.items(key))

    def _require_room(self, size: int, *, is_written: bool = False) -> None:
        if not self._reserve.make_room(0 if is_written else size, partial(self._free, new_item=size)):
            raise OSError(errno.ENOSPC, "Its disk or quota is nearly full")

    def _free(self, shortfall: int, new_item: int = 0) -> int:
        """Remove `shortfall` bytes, and more to put off the next scan. Return the bytes removed."""
        self._remove_abandoned_drafts()
        stored = self._items()
        if shortfall > _total(stored):  # evict nothing for an item that would not fit anyway
            shortfall -= new_item
        return self._shrink(stored, int((_total(stored) - shortfall) * _LOW_WATERMARK)) if shortfall > 0 else 0

    def _remove_abandoned_drafts(self) -> None:
        for draft in _item_files(self._top / _DRAFTS):
            if draft.last_use < time.time() - _ABANDONED_SECONDS:
                draft.path.unlink(missing_ok=True)

    def _bytes_held(self) -> int:
        return _total(self._items())

    def _shrink_to(self, size: int) -> None:
        self._shrink(self._items(), size)
        for path in self._folders_and_links():
            _remove_if_dangling(path)

    def _shrink(self, stored: list[_ItemFile], size: int) -> int:
        """Remove items until at most `size` bytes are left, and return the bytes removed.

        The first to go are those that save the least for each byte, divided by the time since their last use.
        """
        excess, removed, floor, now = _total(stored) - size, 0, None, time.time()
        for each in sorted(stored, key=lambda one: (one.worth + 1) / (max(0, now - one.last_use) + _IN_USE_SECONDS)):
            if removed >= excess:
                break
            removed += each.size
            _remove(each.path)
            floor = max(floor or 0, each.worth) if each.last_use > now - _IN_USE_SECONDS else floor
        if floor is not None:
            with suppress(OSError):
                (self._top / _FLOOR).write_text(str(floor))
        return removed

    def _items(self) -> list[_ItemFile]:
        return [each for folder in self._folders() for each in _item_files(folder)]

    def _folders(self) -> list[Path]:
        return [path for path in self._folders_and_links() if not path.is_symlink()]

    def _folders_and_links(self) -> list[Path]:
        return [path for path in self._top.glob("??/*") if _KEY.fullmatch(path.name)]

    def _is_link_within(self, folder: Path) -> bool:
        return folder.is_symlink() and folder.resolve().parent.parent == self._top.resolve()

    def _folder(self, address: str) -> Path:
        return self._by_key(hashlib.sha256(address.encode()).hexdigest()[:32])

    def _by_key(self, key: str) -> Path:
        if not _KEY.fullmatch(key):
            raise CacheError(f"{self.title} has no file with the key {key!r}.")
        return self._top / key[:2] / key

    @contextmanager
    def _as_cache_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CacheError(f"Cannot keep results and columns in {self.location}: {error.strerror}.") from None


def _item_files(folder: Path, prefix: str = "") -> list[_ItemFile]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        return _measured(Path(entry) for entry in entries if entry.name.startswith(prefix))
    return []


def _measured(paths: Iterable[Path]) -> list[_ItemFile]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):
            status = path.stat()
            found.append(_ItemFile(status.st_mtime, _disk_use(status), path))
    return found


def _total(stored: Iterable[_ItemFile]) -> int:
    return sum(each.size for each in stored)


def _worth(size: int, seconds: float) -> int:
    return int(1e9 * seconds / max(size, _LEAST_DISK_USE))


def _remove(path: Path) -> None:
    """Remove an item, and its folder if only marks of copies are left."""
    path.unlink(missing_ok=True)
    with suppress(OSError), os.scandir(path.parent) as entries:
        if all(each.name.endswith(".copy") for each in entries):
            for mark in path.parent.glob("*.copy"):
                mark.unlink()
            path.parent.rmdir()


def _remove_if_dangling(path: Path) -> None:
    if not path.exists():
        with suppress(OSError):
            path.unlink()


def _disk_use(status: os.stat_result) -> int:
    return max(status.st_size, 512 * status.st_blocks)


def _can_be_served(path: Path) -> bool:
    with suppress(FileNotFoundError, DamagedError), items.opened(path):
        return True
    return False
