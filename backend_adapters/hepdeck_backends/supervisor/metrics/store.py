"""Takes samples and tasks in, and composes pictures. It runs in the scheduler's loop, so a picture must be quick."""

import math
from collections import deque
from collections.abc import Sequence

from hepdeck_backends.supervisor.metrics.periods import KEPT_SECONDS, period_of
from hepdeck_backends.supervisor.metrics.time_series import Track
from hepdeck_backends.supervisor.metrics.worker_metrics import Worker
from hepdeck_model.panels import (
    Bar,
    Chart,
    ChartName,
    ChartQuery,
    Lane,
    Measure,
    Page,
    PanelData,
    PanelQuery,
    Period,
    RunSummary,
    Timeline,
    WorkerRow,
)
from hepdeck_model.records import RunRecord, TaskRecord, WorkerSample

KEPT_TASKS = 100_000
LANES = 16
BARS = 1200
ROWS = 10

_SHOWN_RUNS = 3
# Shared among the workers' own tracks: an hour each for up to 138 of them.
_WORKER_SECONDS = 500_000
_CHARTS: dict[ChartName, tuple[Measure, ...]] = {
    "cpu": ("cpu", "memory"),
    "network": ("network", "origin"),
    "cache": ("disk", "bucket", "xcache", "origin"),
}


class Panorama:
    """Every `now` is by the supervisor's clock."""

    def __init__(self, kept_tasks: int = KEPT_TASKS) -> None:
        self._workers: dict[str, Worker] = {}
        self._total = Track(0)
        self._tasks: deque[tuple[Worker, str]] = deque()
        self._kept_tasks = kept_tasks
        self._first_serial = 0
        self._tidied = 0

    def add_sample(self, sample: WorkerSample, now: float) -> None:
        worker = self._worker(sample.worker, now)
        self._total.add(*worker.note(sample, now))

    def add_task(self, task: TaskRecord, now: float) -> str:
        """Returns the JSON that is kept of it, a fifth of the record's size in memory."""
        worker, text = self._worker(task.worker, now), task.model_dump_json(exclude_defaults=True)
        worker.lane.add(task, worker.our_time(task.started), self._first_serial + len(self._tasks))
        self._tasks.append((worker, text))
        if worker.is_estimated:
            self._total.add(*worker.spread(task))
        if len(self._tasks) > self._kept_tasks:
            self._tasks.popleft()[0].lane.remove(self._first_serial)
            self._first_serial += 1
        return text

    def task(self, serial: int) -> str | None:
        at = serial - self._first_serial
        return self._tasks[at][1] if 0 <= at < len(self._tasks) else None

    def panel_data(self, query: PanelQuery, runs: Sequence[RunRecord], now: float) -> PanelData:
        """`runs` are oldest first."""
        period = query.span if isinstance(query.span, Period) else period_of(query.span, runs, now)
        workers = sorted(self._workers.values(), key=lambda worker: worker.rank)
        present = [worker for worker in workers if worker.is_present(now)]
        shown = [run for run in runs if run.state == "running"][-_SHOWN_RUNS:] or runs[-1:]
        return PanelData(
            period=period,
            runs=[RunSummary.of(run) for run in reversed(shown)],
            timeline=None if query.first_lane is None else _timeline(workers, query.first_lane, period, now),
            charts={
                name: self._chart(_CHARTS[name], each, present, period, now) for name, each in query.charts.items()
            },
        )

    def _worker(self, name: str, now: float) -> Worker:
        if (second := math.floor(now)) > self._tidied:
            self._tidied = second
            self._total.forget(second - KEPT_SECONDS)
            kept = min(KEPT_SECONDS, _WORKER_SECONDS // max(1, len(self._workers)))
            for worker in list(self._workers.values()):
                worker.track.forget(second - kept)
                if not worker.lane and worker.heard < second - kept:
                    del self._workers[worker.name]
        if name not in self._workers:
            self._workers[name] = Worker(name, now)
        return self._workers[name]

    def _chart(
        self, measures: Sequence[Measure], query: ChartQuery, present: list[Worker], period: Period, now: float
    ) -> Chart:
        chosen = self._workers.get(query.worker or "")
        track = chosen.track if chosen else self._total
        summed = [worker for worker in present if chosen in (None, worker)]
        latest = {measure: sum(worker.values[measure] for worker in summed) for measure in measures}
        times, lines = track.lines(measures, period, min((worker.sampled for worker in summed), default=now))
        # The last second is not complete until every worker has reported it. Their latest samples stand in for it.
        if summed and now <= period.stop:
            times.append(now)
            for measure, line in lines.items():
                line.append(latest[measure])
        if order := query.order:
            present = sorted(present, key=lambda worker: -worker.values[order])
        page = _page(query.first, ROWS, len(present))
        return Chart(
            **dict(page),
            worker=chosen.name if chosen else None,
            times=[round(time - period.start, 2) for time in times],
            lines={
                measure: [None if value is None else _rounded(value) for value in line]
                for measure, line in lines.items()
            },
            sums={measure: round(track.sum(measure, period)) for measure in measures},
            now={measure: _rounded(value) for measure, value in latest.items()},
            rows=[
                WorkerRow(worker=worker.name, now={measure: _rounded(worker.values[measure]) for measure in measures})
                for worker in present[page.first : page.first + ROWS]
            ],
        )


def _timeline(workers: list[Worker], first: int, period: Period, now: float) -> Timeline:
    tasks = {worker: worker.lane.within(period) for worker in workers}
    listed = [worker for worker in workers if tasks[worker] or worker.is_present(now)]
    running = {worker: task for worker in listed if (task := worker.running(now)) and task[1] <= period.stop}
    failures = [worker.lane.failures(tasks[worker]) for worker in listed]
    failed = sum(count for count, _ in failures)
    page = _page(first, LANES, len(listed))
    shown = listed[page.first : page.first + LANES]
    lanes = []
    for worker in shown:
        bars = worker.lane.bars(period, BARS // len(shown))
        doing, started = running.get(worker, (None, now))
        if doing is not None:
            bars.append(Bar(round(started - period.start, 3), round(now - started, 3), 0, 0, 0, "running", 1, -1))
        lanes.append(Lane(worker=worker.name, bars=bars, doing=doing))
    return Timeline(
        **dict(page),
        lanes=lanes,
        done=sum(map(len, tasks.values())) - failed,
        running=len(running),
        failed=failed,
        last_failed=max(serial for _, serial in failures) if failed else None,
    )


def _page(first: int, size: int, total: int) -> Page:
    """A list that has shrunk gives its last page."""
    return Page(first=min(first, max(0, total - 1) // size * size), size=size, total=total)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
