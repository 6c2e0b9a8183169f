"""ROOT's TFilePrefetch as a cache. ROOT reads and writes the blocks, and hepdeck decides which ones it may trust."""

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
from hepdeck_cache.prefetch.block_directory import BlockDirectory, key_of
from hepdeck_cache.prefetch.staging_directory import StagingDirectory
from hepdeck_cache.tier import Ranges, Tier
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError
from hepdeck_model.text.sizes import parse_size
from hepdeck_model.tiers.prefetch import PrefetchSettings

# The version is in the name, so that another format, and whatever else the directory holds, is left alone.
_FOLDER = "hepdeck-prefetch-1"
# The folder of the staging directories. Its name is part of the stored format.
_STAGING = "loans"
_DEFAULT_LIMIT = "20GB"
_KEY = re.compile(r"[0-9a-f]{32}")
_ABANDONED_SECONDS = 24 * 3600
# Indices in the counters file.
_FROM_CACHE, _FAULTS = 0, 3


class Prefetch(Tier):
    kind = "prefetch"
    title = "ROOT's prefetch cache"
    is_on_node = True

    @staticmethod
    def parse(spec: str) -> PrefetchSettings:
        """Parse a `cache=` value. An error leaves a URL out, since it may hold credentials."""
        directory = spec.removeprefix("prefetch:").strip()
        if not directory or "://" in directory:
            raise CacheError("Give a directory after prefetch:, as in prefetch:/scratch/blocks.")
        return PrefetchSettings(directory=str(_expanded(directory)))

    def __init__(self, settings: PrefetchSettings) -> None:
        self._settings = settings
        self._top = _expanded(settings.directory) / _FOLDER
        self._chosen_limit = parse_size(settings.limit or _DEFAULT_LIMIT)
        self._reserve = DiskReserve(self._top, FOR_BYTES)
        # Measuring the cache is slow, so a process does it at its first addition, and then after each 2% of the limit.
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
        with self._as_cache_errors():
            self._create()
            self._trim()
            self._make_room(0)
            with suppress(OSError):
                self._reserve.follow_remote_quota(self._chosen_limit, self._bytes_held, self._shrink_to)

    @contextmanager
    def lending(self, url: str, size: int, state: str) -> Iterator[StagingDirectory | None]:
        """Yield a staging directory for one event loop over a file, or None if the cache cannot be used.

        `state` tells the file from others that have had its URL.
        """
        address = address_of(url)
        staging = None
        if address:
            directory = self._by_address(address)
            try:
                self._create()
                make_room = functools.partial(self._make_room, spared=directory.path)
                if make_room(0) or directory.path.exists():
                    kept = directory.folder_for(address, size, state)
                    staging = StagingDirectory(kept, self._top / _STAGING, make_room)
            except (OSError, CacheError):
                pass
        if staging is None:
            _count(_FAULTS, 1 if address else 0)
            yield None
            return
        has_failed = True
        try:
            yield staging
            with suppress(OSError):
                self._keep_blocks(directory, staging)
                has_failed = False
        finally:
            # ROOT does not say why it could not write a block.
            is_exhausted = (has_failed or staging.faults > 0) and self._reserve.is_quota_exhausted()
            staging.close()
            if is_exhausted:
                with suppress(OSError):
                    self._reserve.shrink_under_quota(self._bytes_held(), self._shrink_to)
            _count(_FROM_CACHE, staging.bytes_hit)
            _count(_FAULTS, staging.faults)

    def usage(self) -> TierUsage:
        with self._as_cache_errors():
            sizes = [directory.bytes_used() for directory in self._block_directories()]
        return TierUsage(
            kind=self.kind,
            location=self.location,
            bytes_used=sum(sizes),
            files=len(sizes),
            limit=self._limit,
            low_watermark=_low_watermark(self._limit),
        )

    def files(self) -> Iterator[CachedFile]:
        with self._as_cache_errors():
            yield from (directory.cached_file() for directory in reversed(self._block_directories()))

    def file(self, url: str) -> CachedFile | None:
        if _KEY.fullmatch(url):
            named = [self._by_key(url)]
        else:
            named = [self._by_address(readable(address)) for address in meanings(url)]
        with self._as_cache_errors():
            return next((directory.cached_file() for directory in named if directory.path.exists()), None)

    def ranges(self, file: CachedFile) -> Ranges:
        with self._as_cache_errors():
            return self._by_key(file.key).ranges()

    def evict(self, file: CachedFile) -> None:
        with self._as_cache_errors():
            _remove(self._by_key(file.key).path)

    def verify(self, file: CachedFile) -> Verdict:
        with self._as_cache_errors():
            return self._by_key(file.key).verify()

    def _create(self) -> None:
        self._top.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._top.mkdir(mode=0o700, exist_ok=True)
        status = self._top.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise CacheError(f"{self._top} must be a directory of your own, with mode 700. It cannot be shared.")
        for name in ("files", _STAGING):
            (self._top / name).mkdir(exist_ok=True)

    def _keep_blocks(self, directory: BlockDirectory, staging: StagingDirectory) -> None:
        if added := staging.keep_new_blocks():
            self._added_unmeasured += added
            if self._added_unmeasured > self._limit // 50:
                self._added_unmeasured = 0
                self._trim()
        if staging.bytes_hit:
            directory.note_hit()

    def _trim(self) -> None:
        for staging in (self._top / _STAGING).iterdir():
            with suppress(FileNotFoundError):
                if staging.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    _remove(staging)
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
        return {directory.path: directory.bytes_used() for directory in self._block_directories()}

    def _block_directories(self) -> list[BlockDirectory]:
        """Return the block directories, the least recently used first."""
        with suppress(FileNotFoundError):
            paths = [path for path in (self._top / "files").iterdir() if _KEY.fullmatch(path.name)]
            return sorted(map(BlockDirectory, paths), key=BlockDirectory.last_use)
        return []

    def _by_address(self, address: str) -> BlockDirectory:
        return self._by_key(key_of(address.encode()))

    def _by_key(self, key: str) -> BlockDirectory:
        if not _KEY.fullmatch(key):
            raise CacheError(f"{self.title} has no file with the key {key!r}.")
        return BlockDirectory(self._top / "files" / key)

    @contextmanager
    def _as_cache_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CacheError(f"Cannot use the cache {self.location}: {error.strerror}.") from None


def prefetch_of_this_process() -> Prefetch | None:
    """Return the prefetch cache that this process's environment names, if any."""
    is_in_force = Prefetch.kind in os.environ.get("HEPDECK_TIERS", "").split(",")
    return _from_settings(os.environ["HEPDECK_PREFETCH"]) if is_in_force else None


@functools.cache
def _from_settings(settings: str) -> Prefetch:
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
    """Remove a folder, although a reader may add a block meanwhile, or another process remove one."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(path)


def _count(index: int, amount: int) -> None:
    native.plugin_library().hepdeck_count(index, ctypes.c_uint64(amount))
