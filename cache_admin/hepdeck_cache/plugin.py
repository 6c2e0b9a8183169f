"""Sends a process's root:// reads through a cache, by way of the XrdCl plug-in."""

import ctypes
import functools
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hepdeck_cache import native
from hepdeck_cache.spec import Cache
from hepdeck_model.text.urls import XROOTD_SCHEMES

_log = logging.getLogger(__name__)

# In seconds, except ConnectionRetry. XrdCl's defaults wait eight minutes for a dead origin, and then remember the
# failure for half an hour. RequestTimeout stays long, because it also ends transfers that are still making progress.
# StreamTimeout is for a server that is slow. The plug-in finds a dead one sooner, by pinging it.
_TIMEOUTS = {
    "ConnectionWindow": 10,
    "ConnectionRetry": 1,
    "StreamErrorWindow": 0,
    "StreamTimeout": 180,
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
    """Return the variables that make a process read through `cache`. They must be set before it loads XrdCl.

    XrdCl's configuration is written beside `counters`.
    """
    timeouts = {f"XRD_{name.upper()}": str(value) for name, value in _TIMEOUTS.items()}
    return {
        **{name: os.environ.get(name) or value for name, value in timeouts.items()},
        "XRD_PLUGIN": "",
        "XRD_PLUGINCONFDIR": str(_configuration(counters.absolute().parent / "xrootd-plugins")),
        **_settings(cache, counters),
    }


def _configuration(folder: Path) -> Path:
    """Return a folder that gives root:// URLs to the plug-in, and others only if they have no plug-in of their own."""
    own = folder / "zz-hepdeck.conf"  # the last counts
    if not own.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for theirs in Path(os.environ.get("XRD_PLUGINCONFDIR") or folder).absolute().glob("*.conf"):
            if not theirs.name.endswith("-hepdeck.conf"):
                with suppress(FileExistsError):
                    (folder / theirs.name).symlink_to(theirs)
        by_scheme = ";".join(f"{scheme}*" for scheme in XROOTD_SCHEMES)
        for file, urls in [(folder / "zy-hepdeck.conf", "*"), (own, by_scheme)]:
            file.write_bytes(os.fsencode(f"url = {urls}\nlib = {native.plugin_path()}\nenable = true\n"))
    return folder


class _Timeouts:
    """Keeps hepdeck's timeouts in force in XrdCl while any thread is inside `applied`, then restores the old ones."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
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
        swap = self._library.hepdeck_swap_setting
        with self._lock:
            if 0 in (self._users, self._users + change):
                self._inactive = {name: swap(name.encode(), value) for name, value in self._inactive.items()}
            self._users += change


_timeouts_of = functools.cache(_Timeouts)


@contextmanager
def reading_through(cache: Cache, counters: Path | None = None, added: Mapping[str, str] = {}) -> Iterator[None]:
    """Files that this process opens inside the block, on any thread, read through `cache` until they are closed.

    `added` has further settings of the plug-in. To cover XRootD's Python bindings, load them first.
    """
    settings = "".join(f"{name}={value}\0" for name, value in {**_settings(cache, counters), **added}.items())
    with ExitStack() as stack:
        for library in native.plugin_libraries():
            stack.enter_context(_timeouts_of(library).applied())
            if not (ticket := library.hepdeck_enter(os.fsencode(settings))):
                _log.warning(
                    "Another XrdCl plug-in handles root:// URLs here, so this process reads without the cache."
                )
            stack.callback(library.hepdeck_leave, ticket)
        yield
