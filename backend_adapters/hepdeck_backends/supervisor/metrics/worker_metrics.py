"""What is remembered of one worker."""

import math
import re

from hepdeck_backends.supervisor.metrics.task_series import TaskLane
from hepdeck_backends.supervisor.metrics.time_series import Track
from hepdeck_model.panels import Measure
from hepdeck_model.records import TaskRecord, WorkerSample

_SILENT_SECONDS = 5
# A sample is the mean since the one before, however late. But after this long, the worker is a new one of that name.
_LONGEST_SAMPLE = 60
# Less than this may be only the time that a sample takes to arrive.
_LEAST_SKEW = 3

type Stretch = tuple[float, float, dict[Measure, float]]
"""Since, until, and the means in between."""


class Worker:
    def __init__(self, name: str, now: float) -> None:
        self.name = name
        self.rank = re.sub(r"\d+", lambda number: number[0].zfill(12), name)
        """Sorts worker-9 before worker-10."""
        self.lane = TaskLane()
        self.track = Track(math.floor(now) - _SILENT_SECONDS)
        self.values: dict[Measure, float] = {}
        self.doing: tuple[str, float] | None = None
        self.heard = self.sampled = -math.inf
        self.is_estimated = False
        self._lag = math.inf

    def is_present(self, now: float) -> bool:
        return now - self.heard < _SILENT_SECONDS

    def our_time(self, its_time: float) -> float:
        """A node's clock may be wrong. The quickest that any of its samples came says by how much."""
        return its_time + self._lag if _LEAST_SKEW < abs(self._lag) < math.inf else its_time

    def note(self, sample: WorkerSample, now: float) -> Stretch:
        """Returns what the sample adds to the charts."""
        self._lag = min(self._lag, now - sample.time)
        until = self.our_time(sample.time)
        since = min(self.sampled, until) if until - self.sampled <= _LONGEST_SAMPLE else until - 1
        self.heard, self.sampled = now, until
        self.doing = (sample.task or "", self.our_time(sample.task_started)) if sample.task_started else None
        self.values, self.is_estimated = _measures(sample), sample.estimated
        stretch: Stretch = (since, until, {"memory": sample.memory} if sample.estimated else self.values)
        self.track.add(*stretch)
        return stretch

    def spread(self, task: TaskRecord) -> Stretch:
        """The same for a task of which the samples could tell nothing."""
        means = _measures(task.as_sample().model_copy(update={"memory": 0}))
        self.track.add(task.started, task.started + task.seconds, means)
        return task.started, task.started + task.seconds, means

    def running(self, now: float) -> tuple[str, float] | None:
        """Its task and when that started. The sample that named it can be a second old."""
        return self.doing if self.doing and self.is_present(now) and not self.lane.has_finished(self.doing[1]) else None


def _measures(sample: WorkerSample) -> dict[Measure, float]:
    return {
        "cpu": sample.cpu,
        "memory": sample.memory,
        "network": sample.network_rate,
        "disk": max(0, sample.cache_rate - sample.bucket_rate - sample.xcache_rate),
        "bucket": sample.bucket_rate,
        "xcache": sample.xcache_rate,
        "origin": sample.origin_rate,
    }
