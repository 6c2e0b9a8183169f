"""Reads byte ranges of a URL through the plug-in, without ROOT."""

import ctypes
import itertools
import os
from typing import Any

import numpy as np

from hepdeck_cache import native
from hepdeck_model.text.urls import redact


class OpenFile:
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
