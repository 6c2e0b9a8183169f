"""Reads the counters file, which the plug-in updates while it reads."""

import mmap
import struct
import time
from contextlib import suppress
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
# Each note is a time and a text. They follow 16 words.
_NOTE = struct.Struct("q312s")
_AWAITED, _REPLICA = 128, 128 + _NOTE.size
# The plug-in writes the note of a wait every second.
_WAIT_SECONDS = 3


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


def awaited_server(path: Path) -> str | None:
    """Return the server that a read has been waiting for, if it has for some seconds and still does."""
    written, server = _note(path, _AWAITED)
    return server if time.time() - written < _WAIT_SECONDS else None


def replica(path: Path) -> str:
    """Return the server of the latest file that was opened and may have other replicas, or ""."""
    return _note(path, _REPLICA)[1]


def _note(path: Path, offset: int) -> tuple[int, str]:
    with suppress(FileNotFoundError, struct.error):
        written, text = _NOTE.unpack_from(path.read_bytes(), offset)
        return written, text.rstrip(b"\0").decode(errors="replace")
    return 0, ""
