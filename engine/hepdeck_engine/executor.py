"""What the engine asks of a place to run."""

from contextlib import AbstractContextManager
from typing import Protocol

from hepdeck_engine.tasks import Plan, Task
from hepdeck_model.records import RunRecord, TaskRecord


class Execution(Protocol):
    """One run under way. Partial results stay on the cluster, known by the ids of their tasks."""

    @property
    def window(self) -> int:
        """How many unfinished tasks keep every worker busy."""

    def submit(self, task: Task) -> None:
        """Start a task. A merge takes its inputs over."""

    def finished(self) -> list[TaskRecord]:
        """Wait briefly for tasks to end. One that had to be run again is reported again."""

    def fetch(self, task_id: str) -> bytes:
        """The partial result of a finished task."""

    def report(self, run: RunRecord) -> None:
        """Make the run's state known to whoever watches the cluster. Never raises."""


class Executor(Protocol):
    @property
    def name(self) -> str:
        """The cluster's name."""

    def execute(self, plan: Plan) -> AbstractContextManager[Execution]:
        """Begin a run. Leaving the context cancels what is left of it."""
