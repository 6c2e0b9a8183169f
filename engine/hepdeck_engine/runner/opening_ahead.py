"""Fetches into the journal what ROOT reads as it opens a file, for many files at once, ahead of their chunks.

ROOT's documentation of TFile, TDirectoryFile and TKey gives the layout. A large file has wider pointers.
"""

import os
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reading.claims import claimed
from hepdeck_cache.reading.open_file import OpenFile
from hepdeck_engine.dataset import File
from hepdeck_engine.tasks import OpenTask, Outcome

type _Span = tuple[int, int]

# A damaged length must not fetch the whole file.
_MOST_BYTES = 8_000_000


def open_ahead(task: OpenTask) -> Outcome:
    if "journal" in os.environ.get("HEPDECK_TIERS", "").split(","):
        with ThreadPoolExecutor(len(task.files)) as threads:
            list(threads.map(_fetch_metadata, *zip(*task.files, strict=True)))
    return Outcome()


def _fetch_metadata(file: File, state: FileState) -> None:
    """What is wrong with a file will show when its chunk opens it."""
    with suppress(OSError, struct.error, IndexError), claimed(file.url, file.replicas, None, state.text) as claim:
        if claim and state.head.startswith(b"root"):
            opened = OpenFile(file.url)
            keys, _ = opened.read([_limited(*each) for each in _keys_and_streamers(state.head)])
            cycles = [(cycle, span) for name, cycle, span in _listed(bytes(keys)) if name == file.name.encode()]
            if cycles:
                opened.read([_limited(*max(cycles)[1])])


def _limited(start: int, size: int) -> _Span:
    return start, start + min(size, _MOST_BYTES)


def _keys_and_streamers(head: bytes) -> tuple[_Span, _Span]:
    """Return the start and size of the top directory's list of keys, and of the streamer infos."""
    (version,) = struct.unpack_from(">I", head, 4)
    layout = ">I24xI5xQI" if version >= 1_000_000 else ">I16xI5xII"
    begin, name_size, *streamers = struct.unpack_from(layout, head, 8)
    (version,) = struct.unpack_from(">H", head, begin + name_size)
    size, start = struct.unpack_from(">10xI20xQ" if version > 1000 else ">10xI12xI", head, begin + name_size)
    return (start, size), (streamers[0], streamers[1])


def _listed(keys: bytes) -> Iterator[tuple[bytes, int, _Span]]:
    """Yield the name, the cycle, and the start and size of each object in a directory's list of keys."""
    (at,) = struct.unpack_from(">H", keys, 14)
    (count,) = struct.unpack_from(">I", keys, at)
    at += 4
    for _ in range(count):
        size, version, cycle = struct.unpack_from(">IH10xH", keys, at)
        pointers = struct.Struct(">QQ" if version > 1000 else ">II")
        start, _ = pointers.unpack_from(keys, at + 18)
        _, at = _text(keys, at + 18 + pointers.size)
        name, at = _text(keys, at)
        _, at = _text(keys, at)
        yield name, cycle, (start, size)


def _text(data: bytes, at: int) -> tuple[bytes, int]:
    """Return a TString, and the offset of its end."""
    size, start = (data[at], at + 1) if data[at] < 255 else (int.from_bytes(data[at + 1 : at + 5]), at + 5)
    return data[start : start + size], start + size
