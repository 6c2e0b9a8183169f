"""The scheduler plug-in that tracks a cluster's runs and ready workers, and feeds the metrics store."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from distributed import Scheduler, SchedulerPlugin
from distributed.scheduler import WorkerState

from hepdeck_backends.supervisor.ended_runs import EndedRuns
from hepdeck_backends.supervisor.metrics.store import KEPT_TASKS, MetricsStore
from hepdeck_backends.transport import dask_settings
from hepdeck_model.panels import PanelQuery
from hepdeck_model.records import RunRecord, TaskRecord, WorkerSample

_SILENCE = 15


@dataclass
class _ActiveRun:
    client: str
    cancelled: bool = False
    record: RunRecord | None = None
    tasks: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT_TASKS))


class ClusterMonitor(SchedulerPlugin):
    name = "hepdeck"

    def __init__(self) -> None:
        self.metrics = MetricsStore()
        self.runs: dict[str, _ActiveRun] = {}
        self.last_work = 0.0
        self.on_end: Callable[[RunRecord, Sequence[str]], None] | None = None
        """A callback for each run that ends. It gets the run's record, and its task records in JSON."""
        self._ended_runs = EndedRuns()
        self._seen_ready: dict[str, tuple[float, WorkerSample]] = {}
        self._workers: dict[str, WorkerState] = {}
        self._cache_problems: dict[str, str] = {}

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        scheduler.handlers.update(
            hepdeck_begin=self._begin,
            hepdeck_report=self._report,
            hepdeck_forget=self._forget_run,
            hepdeck_cancel=self._cancel,
            hepdeck_cache_groups=self._cache_groups,
            hepdeck_panel_data=self._panel_data,
            hepdeck_task=self._task,
        )

    @property
    def ready(self) -> set[str]:
        """The ready workers' names. Attached workers leave unannounced, so they count while they send samples."""
        own, recently = {str(worker.name) for worker in self._workers.values()}, time.time() - _SILENCE
        self._seen_ready = {name: seen for name, seen in self._seen_ready.items() if name in own or seen[0] > recently}
        return set(self._seen_ready)

    def forget(self, worker: str) -> None:
        self._seen_ready.pop(worker, None)
        self._cache_problems.pop(worker, None)

    def cache_problem(self) -> str | None:
        """Return why some workers read past their cache, if any do."""
        if not self._cache_problems:
            return None
        (worker, problem), *others = self._cache_problems.items()
        return f"{worker}{f' and {len(others)} more' if others else ''} cannot use the cache: {problem}"

    def awaited_server(self) -> str | None:
        """Return the server that most workers have been waiting for, if any have for some seconds."""
        servers = Counter(sample.awaited_server for _, sample in self._seen_ready.values() if sample.awaited_server)
        return servers.most_common(1)[0][0] if servers else None

    def chunks_left(self) -> int:
        return sum(run.record.chunks - run.record.chunks_done for run in self.runs.values() if run.record)

    def _begin(self, run: str, client: str) -> None:
        self.runs[run] = _ActiveRun(client)

    def _forget_run(self, run: str) -> None:
        self.runs.pop(run, None)
        self._scheduler.task_metadata.get(dask_settings.PLANS, {}).pop(run, None)

    def _report(self, record: str) -> bool:
        run = RunRecord.model_validate_json(record)
        self._update(run)
        return not (run.id in self.runs and self.runs[run.id].cancelled)

    def _cancel(self, run: str) -> str:
        """Mark a run as cancelled, which its kernel learns with its next report. An ended run is no error."""
        if run in self.runs:
            self.runs[run].cancelled = True
        return ""

    def _cache_groups(self) -> dict[str, list[str | None]]:
        """Return the addresses of the ready slots, by cache."""
        cache_groups = defaultdict(list)
        for _, sample in map(self._seen_ready.__getitem__, sorted(self.ready)):
            cache_groups[sample.cache or "off"].append(sample.address)
        return dict(cache_groups)

    def _panel_data(self, query: str) -> str:
        return self.metrics.panel_data(PanelQuery.model_validate_json(query), time.time()).model_dump_json()

    def _task(self, serial: int) -> str:
        return self.metrics.task(serial) or ""

    def log_event(self, topic: str, msg: Any) -> None:
        if topic == dask_settings.SAMPLES:
            sample = WorkerSample.model_validate_json(msg)
            self.metrics.add_sample(sample, time.time())
            if sample.ready:
                self._seen_ready[sample.worker] = (time.time(), sample)
        elif topic == dask_settings.TASKS:
            task = TaskRecord.model_validate_json(msg)
            text = self.metrics.add_task(task, time.time())
            if task.run in self.runs:
                self.runs[task.run].tasks.append(text)
        elif topic == dask_settings.CACHE_PROBLEMS:
            self._cache_problems[msg["name"]] = msg["problem"]
        elif (worker := self._workers.get(topic)) and msg.get("action") == "remove-worker" and not msg["expected"]:
            # Dask has just blamed the worker's death on all of its tasks, also on those that only waited there.
            for waiting in worker.processing.difference(worker.executing) if worker.executing else ():
                waiting.suspicious -= 1

    def update_graph(self, scheduler: Scheduler, **kwargs: Any) -> None:  # noqa: ARG002
        self.last_work = time.time()

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        self._workers[worker] = scheduler.workers[worker]

    def remove_worker(self, scheduler: Scheduler, worker: str, **kwargs: Any) -> None:  # noqa: ARG002
        if state := self._workers.pop(worker, None):
            self.forget(str(state.name))

    def remove_client(self, scheduler: Scheduler, client: str) -> None:  # noqa: ARG002
        self.abandon("Its kernel ended or disconnected.", client)

    def abandon(self, why: str, client: str | None = None) -> None:
        """Record as cancelled the runs whose kernel cannot end them: those of `client`, or all."""
        for run_id, run in list(self.runs.items()):
            if client in (None, run.client):
                if run.record:
                    changes = {"state": "cancelled", "error": why, "seconds": time.time() - run.record.started}
                    self._update(run.record.model_copy(update=changes))
                self._forget_run(run_id)
        self._ended_runs.flush()

    def _update(self, record: RunRecord) -> None:
        if record.id not in self.runs:
            return
        self.metrics.add_run(record)
        self.runs[record.id].record = record
        self.last_work = time.time()
        if record.state != "running":
            tasks = self.runs[record.id].tasks
            self._forget_run(record.id)
            if record.state != "done":
                self.metrics.cut_off(record.id, time.time())
            # A view makes several runs a second, and the facility learns nothing from one that has read no file.
            if self.on_end and not (record.series and record.bytes_from_cache + record.bytes_from_origin == 0):
                self.on_end(record, tasks)
            self._ended_runs.add(record, tasks)
