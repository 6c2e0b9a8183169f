"""Retries tasks that an origin has failed, but not so often that a dead origin takes long to report."""

from dataclasses import replace

from hepdeck_engine.kernel.scheduling.dispatcher import ReadTask
from hepdeck_model.records import TaskRecord

_DELAYS = (1, 2, 4)
_MAX_WASTED_SECONDS = 25


class Retries:
    def __init__(self) -> None:
        self._due: list[tuple[float, ReadTask]] = []
        self._wasted: dict[str, float] = {}
        self.count = 0

    def schedule(self, task: ReadTask, record: TaskRecord, now: float) -> bool:
        """Schedule another attempt at a failed task, if it gets one. Return whether it does."""
        if record.fault != "origin" or task.attempt >= len(_DELAYS):
            return False
        delay = _DELAYS[task.attempt]
        # An attempt that got bytes reached a live origin, so its time does not count as wasted.
        fruitless = 0.0 if record.bytes_from_origin or record.bytes_checked else record.seconds
        self._wasted[task.id] = self._wasted.get(task.id, 0) + fruitless + delay
        if self._wasted[task.id] + fruitless > _MAX_WASTED_SECONDS:
            return False
        self._due.append((now + delay, replace(task, attempt=task.attempt + 1)))
        self.count += 1
        return True

    def due(self, now: float) -> list[ReadTask]:
        ready = [task for when, task in self._due if when <= now]
        self._due = [(when, task) for when, task in self._due if when > now]
        return ready
