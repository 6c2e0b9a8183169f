"""An executor that also reports each state of its runs to an observer in this process."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

from hepdeck_engine.kernel.executor import Execution, Executor
from hepdeck_engine.tasks import Plan
from hepdeck_model.records import RunRecord

type Observer = Callable[[RunRecord], bool]
"""Gets each state of a run, the last included. Returning False cancels the run."""


class ObservedExecutor:
    def __init__(self, executor: Executor, observing: Callable[[], AbstractContextManager[Observer]]) -> None:
        """`observing` is entered once for each run."""
        self._executor = executor
        self._observing = observing

    @property
    def name(self) -> str:
        return self._executor.name

    @property
    def shares_disks(self) -> bool:
        return self._executor.shares_disks

    @contextmanager
    def execute(self, plan: Plan) -> Iterator[Execution]:
        with self._observing() as observer, self._executor.execute(plan) as execution:
            yield cast("Execution", _ObservedExecution(execution, observer))


class _ObservedExecution:
    def __init__(self, execution: Execution, observer: Observer) -> None:
        self._execution = execution
        self._observer = observer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._execution, name)

    def report(self, run: RunRecord) -> bool:
        return self._execution.report(run) & self._observer(run)
