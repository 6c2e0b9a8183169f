"""Sends a process's root:// reads through a cache, by way of the XrdCl plug-in."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hepdeck_cache import native
from hepdeck_cache.spec import Cache

_log = logging.getLogger(__name__)

# In seconds, except ConnectionRetry. XrdCl's defaults wait eight minutes for a dead origin, and then remember the
# failure for half an hour. RequestTimeout stays long, because it also ends transfers that are still making progress.
_TIMEOUTS = {
    "ConnectionWindow": 10,
    "ConnectionRetry": 1,
    "StreamErrorWindow": 0,
    "StreamTimeout": 15,
    "TimeoutResolution": 1,
}


def _settings(cache: Cache, counters: Path | None) -> dict[str, str]:
    """Return the plug-in's settings. HEPDECK_TIERS names the kinds in use, as others' variables may be inherited."""
    return {
        "HEPDECK_TIERS": ",".join(tier.kind for tier in cache.tiers),
        "HEPDECK_COUNTERS": str(counters.absolute()) if counters else "",
        "HEPDECK_MOUNTS": ":".join(cache.mounts),
        "HEPDECK_OFFLINE": "1" if cache.offline else "",
        **{name: value for tier in cache.tiers for name, value in tier.variables().items()},
    }


def environment(cache: Cache, counters: Path) -> dict[str, str]:
    """Return the variables that make a process read through `cache`. They must be set before it loads XrdCl."""
    timeouts = {f"XRD_{name.upper()}": str(value) for name, value in _TIMEOUTS.items()}
    return {
        **{name: os.environ.get(name) or value for name, value in timeouts.items()},
        "XRD_PLUGIN": str(native.plugin_path()),
        **_settings(cache, counters),
    }


class _Timeouts:
    """Keeps hepdeck's timeouts in force in XrdCl while any thread is inside `applied`, then restores the old ones."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._inactive = dict(_TIMEOUTS)

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        swap = native.plugin_library().hepdeck_swap_setting
        with self._lock:
            if 0 in (self._users, self._users + change):
                self._inactive = {name: swap(name.encode(), value) for name, value in self._inactive.items()}
            self._users += change


_timeouts = _Timeouts()


@contextmanager
def reading_through(cache: Cache, counters: Path | None = None) -> Iterator[None]:
    """Files that this process opens inside the block, on any thread, read through `cache` until they are closed."""
    library = native.plugin_library()
    with _timeouts.applied():
        settings = "".join(f"{name}={value}\0" for name, value in _settings(cache, counters).items())
        ticket = library.hepdeck_enter(os.fsencode(settings))
        if not ticket:
            _log.warning("Another XrdCl plug-in handles all URLs here, so this process reads without the cache.")
        try:
            yield
        finally:
            library.hepdeck_leave(ticket)
