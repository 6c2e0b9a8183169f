"""Stores samples, tasks and runs, and builds panel data. It runs in the scheduler's loop, so it must be quick."""

import math
from collections import deque
from collections.abc import Sequence

from hepdeck_backends.supervisor.metrics.periods import KEPT_SECONDS, period_of
from hepdeck_backends.supervisor.metrics.time_series import TimeSeries
from hepdeck_backends.supervisor.metrics.worker_metrics import WorkerMetrics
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
KEPT_RUNS = 100
LANES = 16
BARS = 1200
ROWS = 10

_SHOWN_RUNS = 3
# The seconds that all workers' time series may hold together: an hour each for up to 138 workers.
_WORKER_SECONDS = 500_000
_CHARTS: dict[ChartName, tuple[Measure, ...]] = {
    "cpu": ("cpu", "memory"),
    "network": ("network", "origin"),
    "cache": ("disk", "bucket", "xcache", "origin"),
}


class MetricsStore:
    """Every `now` is by the supervisor's clock."""

    def __init__(self) -> None:
        self._workers: dict[str, WorkerMetrics] = {}
        self._total = TimeSeries(0)
        self._tasks: deque[tuple[WorkerMetrics, str]] = deque()
        self._runs: dict[str, RunRecord] = {}
        self._cut_off_runs: deque[str] = deque(maxlen=KEPT_RUNS)
        self._first_serial = 0
        self._last_pruned = 0

    def add_sample(self, sample: WorkerSample, now: float) -> None:
        worker = self._worker(sample.worker, now)
        self._total.add(*worker.add_sample(sample, now))
        self._note_if_cut_off(worker, now)

    def add_task(self, task: TaskRecord, now: float) -> str:
        """Store a task, and return the JSON that is kept of it, which takes a fifth of the record's memory."""
        worker, text = self._worker(task.worker, now), task.model_dump_json(exclude_defaults=True)
        if worker.is_estimated:
            self._total.add(*worker.add_estimate(task))
        if task.started == worker.cut_off:  # it has ended after all, and has its bar already
            return text
        worker.tasks.add(task, worker.supervisor_time(task.started), self._first_serial + len(self._tasks))
        self._tasks.append((worker, text))
        if len(self._tasks) > KEPT_TASKS:
            self._tasks.popleft()[0].tasks.remove(self._first_serial)
            self._first_serial += 1
        return text

    def add_run(self, run: RunRecord) -> None:
        """Store a run's latest state. Runs keep the order in which they were first added.

        A run of a series takes the place of those that have ended, and one that was given up is dropped.
        """
        if run.series and run.state != "running" and not run.is_superseded:
            self._runs = {
                id_: each for id_, each in self._runs.items() if each.series != run.series or each.state == "running"
            }
        self._runs[run.id] = run
        if run.is_superseded:
            del self._runs[run.id]
        elif len(self._runs) > KEPT_RUNS:
            del self._runs[next(iter(self._runs))]

    def cut_off(self, run_id: str, now: float) -> None:
        """End the bars of a run that has failed or was cancelled. A task that is cut off sends no record."""
        self._cut_off_runs.append(run_id)
        for worker in list(self._workers.values()):
            self._note_if_cut_off(worker, now)

    def _note_if_cut_off(self, worker: WorkerMetrics, now: float) -> None:
        sample = worker.last_sample
        if sample and sample.run and sample.run in self._cut_off_runs and (running := worker.running(now)):
            started, seconds = sample.task_started or 0, max(0, now - running[1])
            about = {"id": "", "kind": "other", "label": running[0], "cancelled": True}
            when = {"run": sample.run, "worker": worker.name, "started": started, "seconds": seconds}
            self.add_task(TaskRecord.model_validate(about | when), now)
            worker.cut_off = started

    def run(self, run_id: str) -> RunRecord | None:
        return self._runs.get(run_id)

    def task(self, serial: int) -> str | None:
        at = serial - self._first_serial
        return self._tasks[at][1] if 0 <= at < len(self._tasks) else None

    def panel_data(self, query: PanelQuery, now: float) -> PanelData:
        runs = list(self._runs.values())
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

    def _worker(self, name: str, now: float) -> WorkerMetrics:
        if (second := math.floor(now)) > self._last_pruned:
            self._last_pruned = second
            self._total.forget(second - KEPT_SECONDS)
            kept = min(KEPT_SECONDS, _WORKER_SECONDS // max(1, len(self._workers)))
            for worker in list(self._workers.values()):
                worker.series.forget(second - kept)
                if not worker.tasks and worker.last_seen < second - kept:
                    del self._workers[worker.name]
        if name not in self._workers:
            self._workers[name] = WorkerMetrics(name, now)
        return self._workers[name]

    def _chart(
        self, measures: Sequence[Measure], query: ChartQuery, present: list[WorkerMetrics], period: Period, now: float
    ) -> Chart:
        chosen = self._workers.get(query.worker or "")
        series = chosen.series if chosen else self._total
        summed = [worker for worker in present if chosen in (None, worker)]
        latest = {measure: sum(worker.values[measure] for worker in summed) for measure in measures}
        times, lines = series.lines(measures, period, min((worker.sampled for worker in summed), default=now))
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
            sums={measure: round(series.sum(measure, period)) for measure in measures},
            now={measure: _rounded(value) for measure, value in latest.items()},
            rows=[
                WorkerRow(worker=worker.name, now={measure: _rounded(worker.values[measure]) for measure in measures})
                for worker in present[page.first : page.first + ROWS]
            ],
        )


def _timeline(workers: list[WorkerMetrics], first: int, period: Period, now: float) -> Timeline:
    in_period = {worker: worker.tasks.within(period) for worker in workers}
    listed = [worker for worker in workers if in_period[worker] or worker.is_present(now)]
    running = {worker: task for worker in listed if (task := worker.running(now)) and task[1] <= period.stop}
    failures = [worker.tasks.failures(in_period[worker]) for worker in listed]
    failed = sum(count for count, _ in failures)
    cancelled = sum(worker.tasks.cancellations(in_period[worker]) for worker in listed)
    page = _page(first, LANES, len(listed))
    shown = listed[page.first : page.first + LANES]
    lanes = []
    for worker in shown:
        bars = worker.tasks.bars(period, BARS // len(shown))
        doing, started = running.get(worker, (None, now))
        if doing is not None:
            bars.append(Bar(round(started - period.start, 3), round(now - started, 3), 0, 0, 0, "running", 1, -1))
        lanes.append(Lane(worker=worker.name, bars=bars, doing=doing))
    return Timeline(
        **dict(page),
        lanes=lanes,
        done=sum(map(len, in_period.values())) - failed - cancelled,
        running=len(running),
        cancelled=cancelled,
        failed=failed,
        last_failed=max(serial for _, serial in failures) if failed else None,
    )


def _page(first: int, size: int, total: int) -> Page:
    """Return the page that starts at `first`, or the last page if the list has shrunk below that."""
    return Page(first=min(first, max(0, total - 1) // size * size), size=size, total=total)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
