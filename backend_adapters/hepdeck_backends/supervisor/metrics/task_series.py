"""One worker's finished tasks, in columns: a hundred thousand of them take a few megabytes."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import get_args

from hepdeck_model.panels import Bar, BarKind, Period
from hepdeck_model.records import TaskRecord

_KINDS: tuple[BarKind, ...] = get_args(BarKind.__value__)
_FAILED, _CANCELLED = _KINDS.index("failed"), _KINDS.index("cancelled")


class TaskSeries:
    def __init__(self) -> None:
        self._starts, self._stops = array("d"), array("d")
        self._phases = array("f"), array("f"), array("f")
        self._serials = array("q")
        self._kinds = bytearray()

    def __len__(self) -> int:
        return len(self._starts)

    def add(self, task: TaskRecord, start: float, serial: int) -> None:
        at = bisect_right(self._starts, start)
        self._starts.insert(at, start)
        self._stops.insert(at, start + task.seconds)
        for column, seconds in zip(self._phases, _phases(task), strict=True):
            column.insert(at, seconds)
        self._serials.insert(at, serial)
        self._kinds.insert(at, _KINDS.index(_kind(task)))

    def remove(self, serial: int) -> None:
        at = self._serials.index(serial)
        for column in (self._starts, self._stops, *self._phases, self._serials, self._kinds):
            del column[at]

    def has_finished(self, started: float) -> bool:
        """Return whether the task that a sample shows as started at `started` has ended since."""
        return bool(self._starts) and (self._starts[-1] + self._stops[-1]) / 2 >= started

    def within(self, period: Period) -> range:
        return range(bisect_left(self._stops, period.start), bisect_right(self._starts, period.stop))

    def failures(self, tasks: range) -> tuple[int, int]:
        """Return how many of `tasks` failed, and the serial of the last one that did, or -1."""
        last = self._kinds.rfind(_FAILED, tasks.start, tasks.stop)
        return self._kinds.count(_FAILED, tasks.start, tasks.stop), self._serials[last] if last >= 0 else -1

    def cancellations(self, tasks: range) -> int:
        return self._kinds.count(_CANCELLED, tasks.start, tasks.stop)

    def bars(self, period: Period, most: int) -> list[Bar]:
        return [self._bar(group, period.start) for group in self._groups(period, most)]

    def _groups(self, period: Period, most: int) -> Iterator[slice]:
        tasks = self.within(period)
        # Any two neighbouring groups span at least this, so there are about `most` at worst.
        width = 2 * (period.stop - period.start) / most if len(tasks) > most else 0
        at = tasks.start
        while at < tasks.stop:
            stop = bisect_right(self._stops, self._starts[at] + width, at + 1, tasks.stop) if width else at + 1
            yield slice(at, stop)
            at = stop

    def _bar(self, group: slice, origin: float) -> Bar:
        start, kinds = self._starts[group.start], self._kinds[group]
        opening, compiling, merging = (round(sum(column[group]), 3) for column in self._phases)
        kind = _KINDS[_FAILED if _FAILED in kinds else max(set(kinds), key=kinds.count)]
        seconds = round(self._stops[group.stop - 1] - start, 3)
        return Bar(
            round(start - origin, 3), seconds, opening, compiling, merging, kind, len(kinds), self._serials[group.start]
        )


def _phases(task: TaskRecord) -> tuple[float, float, float]:
    if task.kind == "merge":
        return 0, 0, task.seconds
    if task.kind == "check" and not task.reused:
        return task.seconds, 0, 0
    opening = min(task.open_seconds, task.seconds)
    return opening, min(task.compile_seconds, task.seconds - opening), 0


def _kind(task: TaskRecord) -> BarKind:
    if task.cancelled:
        return "cancelled"
    if task.error is not None:
        return "failed"
    if task.kind == "merge":
        return "merge"
    if task.reused:
        return "reused"
    if task.bytes_from_cache + task.bytes_from_origin == 0:
        return "other"
    return "cache" if task.bytes_from_cache > task.bytes_from_origin else "origin"
