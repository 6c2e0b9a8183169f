"""The part of a run on a cluster that all backends share: cache groups, task records and progress reports."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from hepdeck_backends.client.connection import Connection
from hepdeck_backends.client.notices import WaitNotices
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.reduction import FAN_IN
from hepdeck_engine.tasks import Plan, Task
from hepdeck_model.errors import ClusterError, RunCancelledError, RunError
from hepdeck_model.records import RunRecord, TaskRecord

_CHECK_INTERVAL = 1.0


class ClusterExecution(ABC):
    """The engine's `Execution`, on a cluster."""

    fan_in = FAN_IN
    takes_batches = False

    def __init__(self, connection: Connection, plan: Plan) -> None:
        self._connection = connection
        self._plan = plan
        self._next_check = time.monotonic() + _CHECK_INTERVAL
        self._reported: RunRecord | None = None
        self._notices = WaitNotices()
        self._why_waiting: str | None = None
        self.inbox: SimpleQueue[TaskRecord] = SimpleQueue()
        self.delivered: dict[str, bytes] = {}
        """Results that have come ahead of their records, by the ids of their tasks."""
        self._cache_groups: list[CacheGroup] = []
        self._cache_groups_expire = 0.0

    @abstractmethod
    def begin(self) -> None:
        """Send the run's plan to the cluster."""

    @abstractmethod
    def submit(self, task: Task, workers: Sequence[str]) -> None: ...

    @abstractmethod
    def discard(self, task_id: str) -> None: ...

    @abstractmethod
    def fetch(self, task_id: str) -> bytes: ...

    @abstractmethod
    def release(self) -> None:
        """Cancel the run's remaining tasks. Never raises."""

    def is_delivered(self, task_id: str) -> bool:  # noqa: ARG002
        return False

    def prefetch(self, task_ids: Sequence[str]) -> None:  # noqa: B027
        """Begin to fetch these results in the background, where fetching them together is quicker."""

    def cache_groups(self) -> list[CacheGroup]:
        if not self._cache_groups or time.monotonic() >= self._cache_groups_expire:
            self._cache_groups, self._cache_groups_expire = (
                self._connection.cache_groups(),
                time.monotonic() + _CHECK_INTERVAL,
            )
        return self._cache_groups

    @property
    def has_reported(self) -> bool:
        return self._reported is not None

    def why_waiting(self) -> str | None:
        return self._why_waiting

    def finished(self) -> list[TaskRecord]:
        records = []
        with suppress(Empty):
            records.append(self.inbox.get(timeout=0.1))
            while True:
                records.append(self.inbox.get_nowait())
        if records:
            self._why_waiting = None
        elif time.monotonic() >= self._next_check:
            self._check()
            self._next_check = time.monotonic() + _CHECK_INTERVAL
        return records

    def _check(self) -> None:
        """Tell the user what the run waits for, or raise a RunError if no worker will come."""
        status = self._connection.status()
        if status.failed and not status.connected:
            raise RunError(f"The cluster {status.name!r} has no workers. {status.message}")
        why = "It is scaled to 0 workers." if status.scale and not status.scale.workers else status.message
        why = why or (f"{status.queued} are queued." if status.queued else None)
        why = status.stalled if status.connected else why
        self._why_waiting = why and f"Waiting for a worker. {why}"
        if why:
            self._notices.say(f"waiting for a worker of {status.name!r}. {why}")
        elif status.awaited_server:
            self._why_waiting = f"Waiting for {status.awaited_server}."
            self._notices.say(f"waiting for {status.awaited_server}.")

    def _check_while_waiting(self) -> None:
        """Raise if the run was cancelled or the cluster has failed. Called during a long wait for one result."""
        ClusterExecution._check(self)
        if self._reported and not self.report(self._reported.model_copy(update={"waiting_for": self._why_waiting})):
            raise RunCancelledError("The run was cancelled.")

    def report(self, run: RunRecord) -> bool:
        self._reported = run
        with suppress(ClusterError):
            return bool(self._connection.ask("hepdeck_report", record=run.model_dump_json()))
        return True
