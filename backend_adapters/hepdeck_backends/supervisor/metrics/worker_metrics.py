"""One worker's samples and tasks, corrected for the error of its clock."""

import math
import re

from hepdeck_backends.supervisor.metrics.task_series import TaskSeries
from hepdeck_backends.supervisor.metrics.time_series import TimeSeries
from hepdeck_model.panels import Measure
from hepdeck_model.records import TaskRecord, WorkerSample

_SILENT_SECONDS = 5
# A sample is the mean since the previous one, however late. After this long, it is from a new worker of that name.
_LONGEST_SAMPLE = 60
# A smaller clock difference may be only the time that a sample takes to arrive.
_MIN_SKEW = 3

type Interval = tuple[float, float, dict[Measure, float]]
"""An interval's start and end, and the mean of each measure in between."""


class WorkerMetrics:
    def __init__(self, name: str, now: float) -> None:
        self.name = name
        self.rank = re.sub(r"\d+", lambda number: number[0].zfill(12), name)
        """A sort key that puts worker-9 before worker-10."""
        self.tasks = TaskSeries()
        self.series = TimeSeries(math.floor(now) - _SILENT_SECONDS)
        self.values: dict[Measure, float] = {}
        self.doing: tuple[str, float] | None = None
        self.last_sample: WorkerSample | None = None
        self.cut_off: float | None = None
        """The start of the last task that was cut off, by the worker's clock."""
        self.last_seen = self.sampled = -math.inf
        self.is_estimated = False
        self._lag = math.inf

    def is_present(self, now: float) -> bool:
        return now - self.last_seen < _SILENT_SECONDS

    def supervisor_time(self, worker_time: float) -> float:
        """Convert a worker's time. Its clock may be wrong, by the smallest delay that any of its samples has shown."""
        return worker_time + self._lag if _MIN_SKEW < abs(self._lag) < math.inf else worker_time

    def add_sample(self, sample: WorkerSample, now: float) -> Interval:
        """Store a sample, and return the interval that it adds to the charts."""
        self._lag = min(self._lag, now - sample.time)
        until = self.supervisor_time(sample.time)
        since = min(self.sampled, until) if until - self.sampled <= _LONGEST_SAMPLE else until - 1
        self.last_seen, self.sampled, self.last_sample = now, until, sample
        self.doing = (sample.task or "", self.supervisor_time(sample.task_started)) if sample.task_started else None
        self.values, self.is_estimated = _measures(sample), sample.estimated
        interval: Interval = (since, until, {"memory": sample.memory} if sample.estimated else self.values)
        self.series.add(*interval)
        return interval

    def add_estimate(self, task: TaskRecord) -> Interval:
        """Store a task's means, where samples cannot measure it. Return the interval that it adds to the charts."""
        means = _measures(task.as_sample().model_copy(update={"memory": 0}))
        self.series.add(task.started, task.started + task.seconds, means)
        return task.started, task.started + task.seconds, means

    def running(self, now: float) -> tuple[str, float] | None:
        """Return the running task and its start, or None. The sample that named it can be a second old."""
        return (
            self.doing if self.doing and self.is_present(now) and not self.tasks.has_finished(self.doing[1]) else None
        )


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
