"""A cluster's latest samples, tasks and runs, as they came. The panels get theirs from the panorama."""

from collections import deque
from itertools import takewhile

from hepdeck_model.records import Activity, RunRecord, TaskRecord, WorkerSample


class History:
    def __init__(self, samples: int = 10_000, tasks: int = 5_000, runs: int = 100) -> None:
        self._cursor = 0
        self._samples: deque[tuple[int, WorkerSample]] = deque(maxlen=samples)
        self._tasks: deque[tuple[int, TaskRecord]] = deque(maxlen=tasks)
        self._runs: dict[str, tuple[int, RunRecord]] = {}
        self._max_runs = runs

    def add(self, item: WorkerSample | TaskRecord | RunRecord) -> None:
        self._cursor += 1
        if isinstance(item, WorkerSample):
            self._samples.append((self._cursor, item))
        elif isinstance(item, TaskRecord):
            self._tasks.append((self._cursor, item))
        else:
            self._runs[item.id] = (self._cursor, item)
            if len(self._runs) > self._max_runs:
                del self._runs[next(iter(self._runs))]

    def runs(self) -> list[RunRecord]:
        """The latest state of each, oldest first."""
        return [run for _, run in self._runs.values()]

    def since(self, cursor: int) -> Activity:
        return Activity(
            cursor=self._cursor,
            samples=_after(self._samples, cursor),
            tasks=_after(self._tasks, cursor),
            runs=[run for changed, run in self._runs.values() if changed > cursor],
        )


def _after[T](entries: deque[tuple[int, T]], cursor: int) -> list[T]:
    return [item for _, item in takewhile(lambda entry: entry[0] > cursor, reversed(entries))][::-1]
