"""Shares a dataset's files out among check tasks, and remembers the states that this kernel's checks have found."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from hepdeck_cache.file_state import FileState
from hepdeck_engine.dataset import File
from hepdeck_engine.tasks import CheckTask, ChunkTask

# Small checks spread over many workers, as long as there are few enough for the scheduler.
_FILES_PER_CHECK, _MOST_FILES_PER_CHECK, _ENOUGH_CHECKS = 64, 512, 200
_MOST_REMEMBERED = 20_000


class Checks:
    _last_states: ClassVar[dict[str, FileState | None]] = {}

    def __init__(self, fetch: Callable[[str], bytes], serving_workers: int) -> None:
        """`fetch` returns a task's result. Checks carry chunks only if there are `serving_workers` to share them."""
        self._fetch = fetch
        self._serving_workers = serving_workers

    def tasks(
        self, graph: int, files: Sequence[File], first_chunks: Sequence[ChunkTask], *, tolerates_outage: bool
    ) -> Iterator[CheckTask]:
        """`first_chunks` are those that a check may serve: at most one of each file."""
        presumed = {
            chunk.position: replace(chunk, state=state)
            for chunk in (first_chunks if self._serving_workers else ())
            if (state := self._last_states.get(files[chunk.position].url))
        }
        size = min(max(_FILES_PER_CHECK, len(files) // _ENOUGH_CHECKS), _MOST_FILES_PER_CHECK)
        if presumed:
            size = min(size, -(-len(files) // self._serving_workers))
        for first in range(0, len(files), size):
            own = tuple(File(each.url, "", replicas=each.replicas) for each in files[first : first + size])
            chunks = tuple(presumed[each] for each in range(first, first + size) if each in presumed)
            yield CheckTask(graph, first, own, tolerates_outage, chunks)

    def states(self, check: CheckTask) -> dict[int, FileState | None]:
        """Return what a finished check has found, by the files' positions."""
        states = pickle.loads(self._fetch(check.id))
        if len(self._last_states) > _MOST_REMEMBERED:
            self._last_states.clear()
        self._last_states.update(zip((file.url for file in check.files), states, strict=True))
        return dict(enumerate(states, start=check.position))
