"""The interface between a run and whatever runs its tasks."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.tasks import Plan, Task
from hepdeck_model.records import RunRecord, TaskRecord


class Execution(Protocol):
    """One run under way. Partial results stay on the cluster, known by the ids of their tasks."""

    fan_in: int
    """How many results one merge takes."""
    takes_batches: bool
    """Whether a BatchTask may be submitted."""

    def cache_groups(self) -> Sequence[CacheGroup]:
        """Return the ready workers, by cache. This is called often, so the answer may be a moment old."""

    def why_waiting(self) -> str | None:
        """Return the backend's reason why the run waits for a worker, if it knows one."""

    def submit(self, task: Task, workers: Sequence[str]) -> None:
        """Start a task, on one of `workers` if any are given and still there. A merge consumes its inputs."""

    def discard(self, task_id: str) -> None:
        """Forget a task that has ended, and free its result. A failed task may be submitted again."""

    def finished(self) -> list[TaskRecord]:
        """Wait briefly for tasks to end, and return their records. A task that had to run again is reported again."""

    def is_delivered(self, task_id: str) -> bool:
        """Whether a finished task's result has come with its record, and so has no checkpoint on the cluster."""

    def fetch(self, task_id: str) -> bytes:
        """Return the partial result of a finished task."""

    def prefetch(self, task_ids: Sequence[str]) -> None:
        """Note that these results are about to be fetched, which may be quicker all at once."""

    def report(self, run: RunRecord) -> bool:
        """Publish the run's state to the cluster's watchers.

        Return False if one has cancelled the run. Never raises.
        """


class Executor(Protocol):
    @property
    def name(self) -> str:
        """The cluster's name."""

    @property
    def shares_disks(self) -> bool:
        """Whether a path surely means the same file to the workers as to this process."""

    def execute(self, plan: Plan) -> AbstractContextManager[Execution]:
        """Begin a run. Leaving the context cancels what is left of it."""
