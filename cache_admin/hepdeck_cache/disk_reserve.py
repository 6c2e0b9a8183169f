"""Keeps a store out of the last bytes of its disk and quota, by the rule in native/src/base/free_space.hpp."""

import errno
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hepdeck_cache.calls import call

CACHE_MARGIN = 1 / 4
"""The share of the reserve that a cache of bytes leaves on top of it, for writes that are under way."""
RESULT_MARGIN = 1 / 8
"""Results are worth more for their size, so a cache on the same disk gives way to them."""

_CEILING_SECONDS = 24 * 3600
_PAUSE_SECONDS = 60
_PROBE_BYTES = 1 << 18

_paused_until: dict[Path, float] = {}


@dataclass(frozen=True)
class Space:
    """A disk or a quota, in bytes."""

    size: int
    free: int
    reserve: int

    @classmethod
    def at(cls, directory: Path) -> "Space":
        """Return the disk or quota that leaves `directory` the least room. The directory need not exist."""
        return cls(**call("space", os.fsencode(directory)))

    def shortfall(self, size: int = 0, margin: float = CACHE_MARGIN) -> int:
        """Return the bytes that must be freed before `size` more are written."""
        return max(0, int(self.reserve * (1 + margin)) + size - self.free)


class DiskReserve:
    """The reserve as one store sees it. The store's directory is private to its user."""

    def __init__(self, directory: Path, margin: float) -> None:
        self._directory = directory
        self._ceiling_file = directory / "ceiling"
        self._margin = margin

    def shortfall(self, size: int) -> int:
        return Space.at(self._directory).shortfall(size, self._margin)

    def make_room(self, size: int, evict: Callable[[int], int]) -> bool:
        """Return whether `size` more bytes fit. `evict` is told how many bytes must go, and returns how many went."""
        shortfall = self.shortfall(size)
        if not shortfall or time.monotonic() < _paused_until.get(self._directory, 0):
            return not shortfall
        freed = evict(shortfall)
        if not self.shortfall(size):
            return True
        if freed >= shortfall:
            # Snapshots and open files keep evicted bytes, and some filesystems free them late.
            _paused_until[self._directory] = time.monotonic() + _PAUSE_SECONDS
        return False

    def under_ceiling(self, limit: int) -> int:
        """Return `limit`, or the lower ceiling that `give_back` has set within the last day."""
        with suppress(OSError, ValueError):
            if self._ceiling_age() < _CEILING_SECONDS:
                return max(1, min(limit, int(self._ceiling_file.read_bytes())))
        return limit

    def is_quota_exhausted(self) -> bool:
        """Return whether the filesystem refuses a write although it shows room, as quotas on NFS and AFS do."""
        try:
            with tempfile.NamedTemporaryFile(dir=self._directory, delete_on_close=False) as probe:
                probe.write(os.urandom(_PROBE_BYTES))
                probe.close()  # NFS and AFS may refuse the bytes only now
        except OSError as error:
            return error.errno in (errno.ENOSPC, errno.EDQUOT) and not self.shortfall(0)
        return False

    def give_back(self, held: int, shrink_to: Callable[[int], object]) -> None:
        """Shrink a store of `held` bytes that has exhausted its quota, and keep it at that size for a day."""
        # All writers meet a full quota at about the same time, and only the first lowers the ceiling.
        with suppress(FileNotFoundError):
            if self._ceiling_age() < _PAUSE_SECONDS:
                return
        ceiling: int = call("ceiling", held)
        shrink_to(ceiling)
        self._ceiling_file.write_text(str(ceiling), encoding="ascii")

    def _ceiling_age(self) -> float:
        return abs(time.time() - self._ceiling_file.stat().st_mtime)
