"""Drives a run on an executor, and keeps its record."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel.advice import TaskTotals, advise
from hepdeck_engine.kernel.executor import Execution, Executor
from hepdeck_engine.kernel.scheduling.checks import Checks
from hepdeck_engine.kernel.scheduling.dispatcher import Dispatcher
from hepdeck_engine.kernel.scheduling.locality_hints import LocalityHints
from hepdeck_engine.kernel.scheduling.retries import Retries
from hepdeck_engine.kernel.scheduling.task_planner import TaskPlanner
from hepdeck_engine.tasks import BatchTask, Graph, MergeTask, OpenTask, Plan, chunks_in
from hepdeck_model.errors import RunCancelledError
from hepdeck_model.records import Reuse, RunRecord, TaskRecord
from hepdeck_model.text.urls import redact

_REPORT_INTERVAL = 0.25
_FEWEST_OPENED_AHEAD = 8


class Run:
    """One or more graphs, each over its dataset."""

    def __init__(
        self,
        executor: Executor,
        plan: Plan,
        datasets: Sequence[Dataset],
        chunk_callbacks: Mapping[int, Callable[[bytes], None]],
        kind: Literal["analysis", "warming"] = "analysis",
        reuse_notes: Sequence[str] = (),
    ) -> None:
        """`chunk_callbacks` are by graph.

        Each gets the partial result of every chunk of its graph, as that finishes.
        """
        self._executor = executor
        self._plan = replace(plan, sources=tuple(len(dataset.sources) for dataset in datasets))
        self._chunk_callbacks = chunk_callbacks
        self._datasets = datasets
        self._planners: list[TaskPlanner] = []
        self._graph_of: dict[str, int] = {}
        self._locality_hints = LocalityHints()
        self._dispatcher = Dispatcher(None if os.environ.get("HEPDECK_PLACEMENT") == "off" else self._locality_hints)
        self._retries = Retries()
        self._totals = TaskTotals()
        self._began = self._last_look = time.monotonic()
        self._waited = 0.0
        self._fetched_ahead = 0
        self._execution: Execution | None = None
        self.file_identities: dict[str, tuple[str | None, str | None, int]] = {}
        """By redacted URL: each file's UUID, its version, and the last entry that was read."""
        self.record = RunRecord(
            id=plan.run,
            cluster=executor.name,
            kind=kind,
            state="running",
            started=time.time(),
            files=sum(isinstance(source, File) for dataset in datasets for source in dataset.sources),
            reuse=Reuse().noting(*reuse_notes),
        )

    def carry_out(self, deliver: Callable[[list[bytes]], None]) -> None:
        """Block until the merged result of each graph has gone to `deliver`. `record` is final however this ends."""
        try:
            with self._executor.execute(self._plan) as execution:
                self._execution = execution
                try:
                    results = self._results(execution)
                    advice = advise(self._totals, time.monotonic() - self._began)
                    deliver(results)
                    self._update(state="done", advice=advice)
                except BaseException as error:
                    self._end_with(error)
                    raise
                finally:
                    execution.report(self.record)
        except BaseException as error:
            if self.record.state == "running":
                self._end_with(error)
            raise
        finally:
            if self._dispatcher.has_placed:
                self._locality_hints.save()

    def report(self, waiting_for: str | None) -> None:
        """Publish the run's state, and raise if a watcher has cancelled the run. `deliver` may call this."""
        self._update(waiting_for=waiting_for)
        if self._execution and not self._execution.report(self.record):
            raise RunCancelledError("The run was cancelled.")

    def _results(self, execution: Execution) -> list[bytes]:
        self._dispatcher.batched_graphs = {
            index
            for index, graph in enumerate(self._plan.graphs)
            if execution.takes_batches and graph.result_keys is not None and not graph.merges_in_kernel
        }
        groups = execution.cache_groups()
        for index, (graph, dataset) in enumerate(zip(self._plan.graphs, self._datasets, strict=True)):
            serving = len(groups[0].workers) if len(groups) == 1 and index in self._dispatcher.batched_graphs else 0
            checks = Checks(partial(_consumed, execution), serving) if _is_checked(graph, dataset, execution) else None
            self._planners.append(
                TaskPlanner(
                    index, dataset, numbers_entries=graph.numbers_entries, checks=checks, fan_in=execution.fan_in
                )
            )
        if any(graph.has_large_histograms for graph in self._plan.graphs):
            self._dispatcher.tasks_per_core = 1  # or results would pile up on the workers
        reported = float("-inf")
        while any(planner.result is None for planner in self._planners):
            self._submit_what_is_due(execution)
            if time.monotonic() - reported >= _REPORT_INTERVAL:
                self.report(self._waiting_for(execution))
                reported = time.monotonic()
            records = execution.finished()
            self.record = self.record.with_tasks(list(map(self._counted_once, records)))
            for record in records:
                self._finish(execution, record)
        return [execution.fetch(planner.result) for planner in self._planners if planner.result]

    def _waiting_for(self, execution: Execution) -> str | None:
        if why := execution.why_waiting():
            return why
        if not execution.cache_groups():
            return "Workers are starting ROOT."
        return None if self._totals.chunks else "Compiling, and reading the first chunks."

    def _submit_what_is_due(self, execution: Execution) -> None:
        for planner in self._planners:
            for task in iter(planner.take, None):
                self._graph_of |= {each.id: task.graph for each in (task, *chunks_in(task))}
                if isinstance(task, MergeTask):
                    execution.submit(task, ())
                else:
                    self._dispatcher.add(task)
        for retry in self._retries.due(time.monotonic()):
            self._dispatcher.add(retry)
        cache_groups, now = execution.cache_groups(), time.monotonic()
        self._waited += 0.0 if cache_groups else now - self._last_look
        self._last_look = now
        for read, workers in self._dispatcher.assign(cache_groups, now):
            execution.submit(read, workers)

    def _finish(self, execution: Execution, record: TaskRecord) -> None:
        self._totals.add(record)
        if record.url and record.file_id and record.stop >= self.file_identities.get(record.url, (0, 0, 0))[2]:
            self.file_identities[record.url] = (record.file_id, record.file_version, record.stop)
        # A worker can run a task before it is known to be ready, and that time was no wait.
        self._waited = min(self._waited, max(0.0, time.monotonic() - self._began - record.seconds))
        task = self._dispatcher.finish(record, time.monotonic())
        if isinstance(task, OpenTask):
            execution.discard(task.id)
        if (graph := self._graph_of.get(record.id)) is None or isinstance(task, BatchTask | OpenTask):
            return  # the dispatcher's own task, which no planner awaits
        if task and record.error:
            execution.discard(task.id)
            if self._retries.schedule(task, record, time.monotonic()):
                return
        elif record.kind == "chunk" and graph in self._chunk_callbacks and self._planners[graph].awaits(record.id):
            self._chunk_callbacks[graph](execution.fetch(record.id))
        self._planners[graph].finish(record)

    def _counted_once(self, record: TaskRecord) -> TaskRecord:
        """What a task has fetched ahead is no hit when a chunk then reads it, and no chunk's hit is counted twice."""
        if record.batched:  # each of its chunks has a record too
            record = record.model_copy(update={"reused": None, "loop": None})
        if record.kind == "check" and (record.bytes_from_origin or record.bytes_from_cache):
            self._fetched_ahead += record.bytes_from_origin
            return record.model_copy(update={"bytes_from_cache": 0, "bytes_from_bucket": 0, "bytes_from_xcache": 0})
        if again := min(self._fetched_ahead, record.bytes_from_cache):
            self._fetched_ahead -= again
            return record.model_copy(update={"bytes_from_cache": record.bytes_from_cache - again})
        return record

    def _end_with(self, error: BaseException) -> None:
        if isinstance(error, Exception) and not isinstance(error, RunCancelledError):
            self._update(state="failed", error=redact(str(error)))
        else:
            self._update(state="cancelled")

    def _update(self, **changes: object) -> None:
        progress = {
            "seconds": time.monotonic() - self._began,
            "waited_seconds": self._waited,
            "entries": sum(planner.entries for planner in self._planners),
            "chunks": sum(planner.chunks for planner in self._planners),
            "chunks_done": sum(planner.chunks_done for planner in self._planners),
            "files_done": sum(planner.files_done for planner in self._planners),
            "waiting_for": None,
            "retries": self._retries.count,
            "skipped": tuple(file for planner in self._planners for _, file in sorted(planner.skipped.items())),
        }
        self.record = self.record.model_copy(update={**progress, **changes})


def _consumed(execution: Execution, task_id: str) -> bytes:
    result = execution.fetch(task_id)
    execution.discard(task_id)
    return result


def _is_checked(graph: Graph, dataset: Dataset, execution: Execution) -> bool:
    """Whether the files are checked first. That opens many at once, and a cached chunk then waits for no origin."""
    if not isinstance(first := dataset.sources[0], File):
        return False
    saves_waits = execution.takes_batches and "://" in first.url and len(dataset.sources) >= _FEWEST_OPENED_AHEAD
    return graph.result_keys is not None or bool(graph.resume_key) or saves_waits
