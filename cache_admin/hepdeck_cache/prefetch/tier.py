"""ROOT's TFilePrefetch as a cache. ROOT reads and writes the blocks; we decide which ones it may trust."""

import ctypes
import functools
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hepdeck_cache import native
from hepdeck_cache.calls import readable
from hepdeck_cache.disk.reserve import FOR_BYTES, DiskReserve
from hepdeck_cache.journal.addresses import address_of, meanings
from hepdeck_cache.prefetch.block_directory import Shelf, key_of
from hepdeck_cache.prefetch.staging_directory import Loan
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError
from hepdeck_model.text.sizes import parse_size
from hepdeck_model.tiers.prefetch import PrefetchSettings

# The version is in the name, so that another format, and whatever else the directory holds, is left alone.
_FOLDER = "hepdeck-prefetch-1"
_DEFAULT_LIMIT = "20GB"
_KEY = re.compile(r"[0-9a-f]{32}")
_ABANDONED_SECONDS = 24 * 3600
# Their places in the counters file.
_FROM_CACHE, _FAULTS = 0, 3


class Prefetch(Tier):
    kind = "prefetch"
    title = "ROOT's prefetch cache"
    is_on_node = True

    @staticmethod
    def parse(spec: str) -> PrefetchSettings:
        """From what a user gives as `cache=`. An error leaves the text out, since it may hold credentials."""
        directory = spec.removeprefix("prefetch:").strip()
        if not directory or "://" in directory:
            raise CacheError("Give a directory after prefetch:, as in prefetch:/scratch/blocks.")
        return PrefetchSettings(directory=str(_expanded(directory)))

    def __init__(self, settings: PrefetchSettings) -> None:
        self._settings = settings
        self._top = _expanded(settings.directory) / _FOLDER
        self._chosen_limit = parse_size(settings.limit or _DEFAULT_LIMIT)
        self._reserve = DiskReserve(self._top, FOR_BYTES)
        # To measure the cache takes long, so a process does so at its first addition, and then after each 2%.
        self._added_unmeasured = self._chosen_limit

    @property
    def location(self) -> str:
        return f"prefetch:{self._settings.directory}"

    @property
    def directory(self) -> Path:
        return self._top.parent

    @property
    def _limit(self) -> int:
        return self._reserve.under_ceiling(self._chosen_limit)

    def variables(self) -> dict[str, str]:
        return {"HEPDECK_PREFETCH": self._settings.model_dump_json()}

    def prepare(self) -> None:
        with self._explained():
            self._make()
            self._trim()
            self._make_room(0)
            with suppress(OSError):
                self._reserve.follow_remote_quota(self._chosen_limit, self._bytes_held, self._shrink_to)

    @contextmanager
    def lending(self, url: str, size: int, state: str) -> Iterator[Loan | None]:
        """For one loop over the file. `state` tells it from others at that URL. None if the cache cannot be used."""
        address = address_of(url)
        loan = None
        if address:
            shelf = self._shelf(address)
            try:
                self._make()
                make_room = functools.partial(self._make_room, spared=shelf.path)
                if make_room(0) or shelf.path.exists():
                    loan = Loan(shelf.enter(address, size, state), self._top / "loans", make_room)
            except (OSError, CacheError):
                pass
        if loan is None:
            _count(_FAULTS, 1 if address else 0)
            yield None
            return
        has_failed = True
        try:
            yield loan
            with suppress(OSError):
                self._settle(shelf, loan)
                has_failed = False
        finally:
            # ROOT does not say why it could not write a block.
            is_exhausted = (has_failed or loan.faults > 0) and self._reserve.is_quota_exhausted()
            loan.close()
            if is_exhausted:
                with suppress(OSError):
                    self._reserve.give_back(self._bytes_held(), self._shrink_to)
            _count(_FROM_CACHE, loan.bytes_lent)
            _count(_FAULTS, loan.faults)

    def usage(self) -> TierUsage:
        with self._explained():
            sizes = [shelf.bytes_used() for shelf in self._shelves()]
        return TierUsage(
            kind=self.kind,
            location=self.location,
            bytes_used=sum(sizes),
            files=len(sizes),
            limit=self._limit,
            low_watermark=_low_watermark(self._limit),
        )

    def files(self) -> Iterator[CachedFile]:
        with self._explained():
            yield from (shelf.report() for shelf in reversed(self._shelves()))

    def file(self, url: str) -> CachedFile | None:
        named = [self._by_key(url)] if _KEY.fullmatch(url) else [self._shelf(readable(each)) for each in meanings(url)]
        with self._explained():
            return next((shelf.report() for shelf in named if shelf.path.exists()), None)

    def ranges(self, file: CachedFile) -> Ranges:
        with self._explained():
            return self._by_key(file.key).ranges()

    def evict(self, file: CachedFile) -> None:
        with self._explained():
            _remove(self._by_key(file.key).path)

    def verify(self, file: CachedFile) -> Verdict:
        with self._explained():
            return self._by_key(file.key).verify()

    def _make(self) -> None:
        self._top.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._top.mkdir(mode=0o700, exist_ok=True)
        status = self._top.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise CacheError(f"{self._top} must be a directory of your own, with mode 700. It cannot be shared.")
        for name in ("files", "loans"):
            (self._top / name).mkdir(exist_ok=True)

    def _settle(self, shelf: Shelf, loan: Loan) -> None:
        if added := loan.keep_new_blocks():
            self._added_unmeasured += added
            if self._added_unmeasured > self._limit // 50:
                self._added_unmeasured = 0
                self._trim()
        if loan.bytes_lent:
            shelf.note_hit()

    def _trim(self) -> None:
        for loan in (self._top / "loans").iterdir():
            with suppress(FileNotFoundError):
                if loan.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    _remove(loan)
        sizes = self._sizes()
        if sum(sizes.values()) > self._limit:
            _shrink(sizes, _low_watermark(self._limit))

    def _make_room(self, size: int, spared: Path | None = None) -> bool:
        def evict(shortfall: int) -> int:
            sizes = {path: used for path, used in self._sizes().items() if path != spared}
            return _shrink(sizes, _low_watermark(sum(sizes.values()) - shortfall))

        return self._reserve.make_room(size, evict)

    def _bytes_held(self) -> int:
        return sum(self._sizes().values())

    def _shrink_to(self, size: int) -> None:
        _shrink(self._sizes(), size)

    def _sizes(self) -> dict[Path, int]:
        """Return the bytes in each file's folder, the least recently used first."""
        return {shelf.path: shelf.bytes_used() for shelf in self._shelves()}

    def _shelves(self) -> list[Shelf]:
        """The least recently used first."""
        with suppress(FileNotFoundError):
            paths = [path for path in (self._top / "files").iterdir() if _KEY.fullmatch(path.name)]
            return sorted(map(Shelf, paths), key=Shelf.last_use)
        return []

    def _shelf(self, address: str) -> Shelf:
        return self._by_key(key_of(address.encode()))

    def _by_key(self, key: str) -> Shelf:
        if not _KEY.fullmatch(key):
            raise CacheError(f"{self.title} has no file with the key {key!r}.")
        return Shelf(self._top / "files" / key)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CacheError(f"Cannot use the cache {self.location}: {error.strerror}.") from None


def prefetch_of_this_process() -> Prefetch | None:
    """The one that the environment names."""
    is_in_force = Prefetch.kind in os.environ.get("HEPDECK_TIERS", "").split(",")
    return _declared(os.environ["HEPDECK_PREFETCH"]) if is_in_force else None


@functools.cache
def _declared(settings: str) -> Prefetch:
    return Prefetch(PrefetchSettings.model_validate_json(settings))


def _expanded(directory: str) -> Path:
    try:
        return Path(directory).expanduser().absolute()
    except RuntimeError:
        raise CacheError(f"The cache {directory} starts with a home directory that does not exist.") from None


def _low_watermark(limit: int) -> int:
    return limit * 9 // 10


def _shrink(sizes: dict[Path, int], size: int) -> int:
    """Remove folders in their order until at most `size` bytes are left. Return the bytes removed."""
    excess, removed = sum(sizes.values()) - size, 0
    for path, used in sizes.items():
        if removed < excess:
            _remove(path)
            removed += used
    return removed


def _remove(path: Path) -> None:
    """A reader may add a block meanwhile, or another process remove one."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(path)


def _count(place: int, amount: int) -> None:
    native.plugin_library().hepdeck_count(place, ctypes.c_uint64(amount))
