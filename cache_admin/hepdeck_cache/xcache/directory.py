"""Reads an XCache's directory, in which each file is a sparse copy with a .cinfo record beside it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hepdeck_cache.xcache import cinfo
from hepdeck_model.errors import CacheError

# The folder in which the server keeps its own statistics.
_STATISTICS = "/pfc-stats"


@dataclass(frozen=True)
class StoredFile:
    root: str
    path: str
    """The file's path at its origin."""
    data: os.stat_result | None
    record: os.stat_result | None

    @property
    def last_use(self) -> float:
        """The time of the last use. The server rewrites the record whenever the file's last reader leaves."""
        return max(part.st_mtime for part in (self.data, self.record) if part)

    @property
    def bytes_used(self) -> int:
        return sum(part.st_blocks * 512 for part in (self.data, self.record) if part)

    def info(self) -> cinfo.Info:
        """Return the parsed record. Raises a cinfo.DamagedError for an orphan, or a cinfo.OtherVersionError."""
        if not self.data:
            raise cinfo.DamagedError("its data file is missing")
        if not self.record:
            raise cinfo.DamagedError("it is missing")
        try:
            return self._read()
        except cinfo.DamagedError:
            # The server rewrites the record in place, and may have been halfway.
            return self._read()

    def _read(self) -> cinfo.Info:
        with as_cache_errors(self.root):
            try:
                info = cinfo.parse(Path(self.root + self.path + cinfo.SUFFIX).read_bytes())
                size = Path(self.root + self.path).stat().st_size
            except FileNotFoundError:
                raise cinfo.DamagedError("it has just been evicted") from None
        if size < info.end:
            raise cinfo.DamagedError("its data file is cut short")
        return info


def find(root: str, path: str) -> StoredFile | None:
    with as_cache_errors(root):
        data, record = _status(root + path), _status(root + path + cinfo.SUFFIX)
        if data or record:
            return StoredFile(root, path, data, record)
        Path(root).stat()
        return None


def stored_files(root: str) -> Iterator[StoredFile]:
    def on_error(error: OSError) -> None:
        # The server removes directories that it has emptied.
        if not isinstance(error, FileNotFoundError) or error.filename == root:
            raise error

    with as_cache_errors(root):
        for folder, _, names in os.walk(root, onerror=on_error):
            if (inside := folder.removeprefix(root)) != _STATISTICS:
                for name in {name.removesuffix(cinfo.SUFFIX) for name in names}:
                    if stored := find(root, f"{inside}/{name}"):
                        yield stored


@contextmanager
def as_cache_errors(root: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise CacheError(
            f"Cannot read {error.filename}. An XCache keeps its files private, so run this under its account."
        ) from None
    except OSError as error:
        raise CacheError(f"Cannot read the XCache's directory {root} on this host: {error.strerror}.") from None


def _status(path: str) -> os.stat_result | None:
    """Return a regular file's status, or None. Follows links, by which a server with several disks names its files."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path would double the time that a listing takes
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None
