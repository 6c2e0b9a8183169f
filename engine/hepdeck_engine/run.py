"""Carries a run out on an executor, and keeps its record."""

import time
from collections.abc import Callable, Sequence

from hepdeck_engine.agenda import Agenda, Dataset
from hepdeck_engine.executor import Execution, Executor
from hepdeck_engine.tasks import Plan
from hepdeck_model.errors import RunError
from hepdeck_model.records import RunRecord
from hepdeck_model.urls import redact

_REPORT_INTERVAL = 0.25


class Run:
    """One or more graphs, each over its dataset."""

    def __init__(self, executor: Executor, plan: Plan, datasets: Sequence[Dataset]) -> None:
        self._executor = executor
        self._plan = plan
        self._agendas = [
            Agenda(index, dataset, numbers_entries=graph.numbers_entries)
            for index, (graph, dataset) in enumerate(zip(plan.graphs, datasets, strict=True))
        ]
        self._owners: dict[str, Agenda] = {}
        self._unfinished: set[str] = set()
        self._began = time.monotonic()
        self.record = RunRecord(
            id=plan.run,
            cluster=executor.name,
            state="running",
            started=time.time(),
            files=sum(len(dataset.sources) for dataset in datasets),
        )

    def carry_out(self, deliver: Callable[[list[bytes]], None]) -> None:
        """Block until the merged result of each graph has gone to `deliver`. `record` is final however this ends."""
        try:
            with self._executor.execute(self._plan) as execution:
                try:
                    deliver(self._results(execution))
                    self._update(state="done")
                except BaseException as error:
                    self._end_with(error)
                    raise
                finally:
                    execution.report(self.record)
        except BaseException as error:
            if self.record.state == "running":
                self._end_with(error)
            raise

    def _results(self, execution: Execution) -> list[bytes]:
        reported = float("-inf")
        while any(agenda.result is None for agenda in self._agendas):
            self._top_up(execution)
            if time.monotonic() - reported >= _REPORT_INTERVAL:
                self._update()
                execution.report(self.record)
                reported = time.monotonic()
            for task in execution.finished():
                self.record = self.record.plus(task)
                if task.error:
                    raise RunError(task.error)
                self._unfinished.discard(task.id)
                self._owners[task.id].finish(task)
        return [execution.fetch(agenda.result) for agenda in self._agendas if agenda.result]

    def _top_up(self, execution: Execution) -> None:
        window = execution.window
        for agenda in self._agendas:
            while len(self._unfinished) < window and (task := agenda.take()):
                self._owners[task.id] = agenda
                self._unfinished.add(task.id)
                execution.submit(task)

    def _end_with(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._update(state="failed", error=redact(str(error)))
        else:
            self._update(state="cancelled")

    def _update(self, **changes: str) -> None:
        progress = {
            "seconds": time.monotonic() - self._began,
            "entries": sum(agenda.entries for agenda in self._agendas),
            "chunks": sum(agenda.chunks for agenda in self._agendas),
            "chunks_done": sum(agenda.chunks_done for agenda in self._agendas),
        }
        self.record = self.record.model_copy(update={**progress, **changes})
