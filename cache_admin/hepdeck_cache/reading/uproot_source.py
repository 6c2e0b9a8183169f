"""A source through which uproot reads a URL by way of the plug-in, and so with the user's grid credentials."""

import threading
from queue import Queue
from typing import Any

from uproot.source.chunk import Chunk, Source

from hepdeck_cache.reading.open_file import OpenFile


class PluginSource(Source):  # type: ignore[misc]
    """Opens its file at the first read, and again after it has been closed or pickled."""

    def __init__(self, file_path: str, **_: object) -> None:
        super().__init__()
        self._file_path = file_path
        self._lock = threading.Lock()
        self._file: OpenFile | None = None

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

    def _opened(self) -> OpenFile:
        with self._lock:
            self._file = file = self._file or OpenFile(self._file_path)
            return file
