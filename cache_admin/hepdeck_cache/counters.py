"""Reads the counters file, which the plug-in updates while it reads."""

import mmap
from pathlib import Path

from hepdeck_model.records import IoCounters

# In the order of the file's words.
_NAMES = (
    "bytes_from_cache",
    "bytes_from_origin",
    "bytes_checked",
    "cache_faults",
    "bytes_from_bucket",
    "bytes_from_xcache",
    "bytes_unused",
    "opens_unchecked",
)
_SIZE = 8 * len(_NAMES)


def read(path: Path) -> IoCounters:
    """Return the totals of all processes that have used the counters file, or zeros if none has yet."""
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), _SIZE, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError):  # ValueError: the file is created, but still empty
        return IoCounters()
    # Read whole words from the mapping: read(2) may copy byte by byte, and so see a half-updated counter.
    with mapped, memoryview(mapped) as view, view.cast("Q") as words:
        return IoCounters(**dict(zip(_NAMES, words, strict=True)))
