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
from hepdeck_cache.disk.remote_quota import quota_at

_CEILING_SECONDS = 24 * 3600
_PAUSE_SECONDS = 60
_PROBE_BYTES = 1 << 18

_paused_until: dict[Path, float] = {}
_next_quota_query: dict[Path, float] = {}


@dataclass(frozen=True)
class Allowance:
    """How a kind of store, for file bytes or for results, shares a disk or quota with the other kind."""

    margin: float
    """The space that the store leaves on top of the reserve for writes under way, as a fraction of the reserve."""
    share: float
    """The store's fraction of the room under a remote quota, which is not checked before each write."""

    def remote_growth(self, directory: Path) -> int | None:
        """Return by how much a store may grow under a remote quota, if there is one. Below 0, it must shrink."""
        if not (quota := quota_at(directory)):
            return None
        room = quota.size - quota.used - int(call("reserve", quota.size) * (1 + self.margin))
        return min(room, int(room * self.share))


FOR_BYTES = Allowance(margin=1 / 4, share=3 / 4)
FOR_RESULTS = Allowance(margin=1 / 8, share=1 / 4)
"""Results are worth more for their size. With a smaller margin, they make a cache on the same disk give way."""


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

    def shortfall(self, size: int = 0, allowance: Allowance = FOR_BYTES) -> int:
        """Return the bytes that must be freed before `size` more are written."""
        return max(0, int(self.reserve * (1 + allowance.margin)) + size - self.free)


class DiskReserve:
    """Keeps one store out of the disk's reserve. The store's directory is private to its user."""

    def __init__(self, directory: Path, allowance: Allowance) -> None:
        self._directory = directory
        self._ceiling_file = directory / "ceiling"
        self._allowance = allowance

    def shortfall(self, size: int) -> int:
        return Space.at(self._directory).shortfall(size, self._allowance)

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
        """Return `limit`, or the lower ceiling that was set within the last day."""
        with suppress(OSError, ValueError):
            if self._ceiling_age() < _CEILING_SECONDS:
                return max(1, min(limit, int(self._ceiling_file.read_bytes())))
        return limit

    def follow_remote_quota(self, limit: int, measure: Callable[[], int], shrink_to: Callable[[int], object]) -> None:
        """Set the ceiling from the remote quota. A process asks for the quota at most once a minute."""
        if time.monotonic() < _next_quota_query.get(self._directory, 0) or self._is_ceiling_new():
            return
        _next_quota_query[self._directory] = time.monotonic() + _PAUSE_SECONDS
        growth = self._allowance.remote_growth(self._directory)
        if growth is None:
            return
        if growth >= limit:
            self._ceiling_file.unlink(missing_ok=True)
        else:
            self._set_ceiling(max(0, measure() + growth), shrink_to)

    def is_quota_exhausted(self) -> bool:
        """Return whether the filesystem refuses a write although it shows room, as a remote quota does."""
        try:
            with tempfile.NamedTemporaryFile(dir=self._directory, delete_on_close=False) as probe:
                probe.write(os.urandom(_PROBE_BYTES))
                probe.close()  # NFS and AFS may refuse the bytes only now
        except OSError as error:
            return error.errno in (errno.ENOSPC, errno.EDQUOT) and not self.shortfall(0)
        return False

    def shrink_under_quota(self, held: int, shrink_to: Callable[[int], object]) -> None:
        """Shrink a store of `held` bytes that has exhausted its quota, and keep it at that size for a day."""
        if not self._is_ceiling_new():
            self._set_ceiling(call("ceiling", held), shrink_to)

    def _set_ceiling(self, ceiling: int, shrink_to: Callable[[int], object]) -> None:
        shrink_to(ceiling)
        self._ceiling_file.write_text(str(ceiling), encoding="ascii")

    def _is_ceiling_new(self) -> bool:
        """Return whether the ceiling was just set. Of workers that start or hit a quota together, only one sets it."""
        with suppress(FileNotFoundError):
            return self._ceiling_age() < _PAUSE_SECONDS
        return False

    def _ceiling_age(self) -> float:
        return abs(time.time() - self._ceiling_file.stat().st_mtime)
