"""A source through which uproot reads a URL by way of the plug-in, and so with the user's grid credentials."""

import ctypes
import itertools
import os
import threading
from queue import Queue
from typing import Any

import numpy as np
from uproot.source.chunk import Chunk, Source

from hepdeck_cache import native
from hepdeck_model.text.urls import redact


class PluginSource(Source):  # type: ignore[misc]
    """Opens its file at the first read, and again after it has been closed or pickled."""

    def __init__(self, file_path: str, **_: object) -> None:
        super().__init__()
        self._file_path = file_path
        self._lock = threading.Lock()
        self._file: _OpenFile | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginSource, (self._file_path,)

    def __enter__(self) -> "PluginSource":
        return self

    def __exit__(self, *_: object) -> None:
        self._file = None

    @property
    def closed(self) -> bool:
        return False

    @property
    def num_bytes(self) -> int:
        return self._opened().size

    def chunk(self, start: int, stop: int) -> Any:
        return self.chunks([(start, stop)], Queue())[0]

    def chunks(self, ranges: list[tuple[int, int]], notifications: Queue[Any]) -> list[Any]:
        self._num_requests += 1
        self._num_requested_chunks += len(ranges)
        self._num_requested_bytes += sum(stop - start for start, stop in ranges)
        contents = self._opened().read(ranges)
        found = [Chunk.wrap(self, content, start) for (start, _), content in zip(ranges, contents, strict=True)]
        for chunk in found:
            notifications.put(chunk)
        return found

    def _opened(self) -> "_OpenFile":
        with self._lock:
            self._file = file = self._file or _OpenFile(self._file_path)
            return file


class _OpenFile:
    """Closes its file when the last read has let go of it."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._library, self._handle = native.plugin_library(), ctypes.c_void_p()
        self.size = int(self._checked(self._library.hepdeck_open(os.fsencode(url), ctypes.byref(self._handle))))

    def __del__(self) -> None:
        if self._handle:
            self._library.hepdeck_close(self._handle)

    def read(self, ranges: list[tuple[int, int]]) -> list[Any]:
        """Return the bytes of each range, as far as the file has them."""
        edges = np.array(ranges, np.int64).reshape(-1, 2).clip(0, self.size)
        edges[:, 1] = edges.max(axis=1)
        offsets = [0, *np.cumsum(edges[:, 1] - edges[:, 0])]
        buffer = np.empty(offsets[-1], np.uint8)
        self._checked(
            self._library.hepdeck_read(self._handle, edges.ctypes, ctypes.c_size_t(len(edges)), buffer.ctypes)
        )
        return [buffer[start:stop] for start, stop in itertools.pairwise(offsets)]

    def _checked(self, answer: bytes) -> bytes:
        if answer.startswith(b"!"):
            error = FileNotFoundError if b"[3011]" in answer and b"No servers" not in answer else OSError
            raise error(redact(f"{self._url}: {os.fsdecode(answer[1:])}"))
        return answer
