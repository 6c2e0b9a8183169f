"""The interface between the supervisor and Spark, Lambda or OSCAR. Its methods block, and run in many threads."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import worker_name
from hepdeck_engine.reduction import FAN_IN
from hepdeck_engine.tasks import Plan, Task, kind_of, url_of
from hepdeck_model.errors import UnsupportedError
from hepdeck_model.records import TaskRecord


@dataclass(frozen=True)
class ConcurrencySlot:
    """Capacity for one task at a time on the platform. Users see it as a worker."""

    name: str
    cache: str | None = None
    """The slot's cache, as in WorkerSample, or None where a task cannot choose its node."""


class PlatformRun[R](ABC):
    """One run on a platform. R is a partial result, or a reference to one."""

    fan_in = FAN_IN

    @abstractmethod
    def run_task(self, task: Task, inputs: list[R], slot: ConcurrencySlot) -> tuple[TaskRecord, R]:
        """Run the task. A failure of the platform raises an Error, and a failure of the task is in its record."""

    @abstractmethod
    def read(self, result: R) -> bytes: ...

    def discard(self, result: R) -> None:  # noqa: B027
        """Free a result that no task will need."""

    @abstractmethod
    def close(self, *, was_interrupted: bool) -> None:
        """End the tasks under way, and remove what the run has stored."""


class Platform[R](ABC):
    keep_alive_seconds: ClassVar[float | None] = None
    """How often an idle slot is warmed up again, so that the platform does not end its process."""
    can_scale: ClassVar[bool] = True
    credentials: Contents = {}  # noqa: RUF012 (replaced, never changed)
    """The user's current credentials."""

    def slots(self, workers: int) -> Sequence[ConcurrencySlot]:
        """Return the slots that the platform offers now. Called every second; a ClusterError ends the cluster."""
        return [ConcurrencySlot(worker_name(number)) for number in range(1, workers + 1)]

    def warm_up(self, slot: ConcurrencySlot) -> None:  # noqa: B027
        """Start ROOT for a slot, on platforms that keep it running. An Error says why the slot is unusable."""

    @abstractmethod
    def begin(self, plan: Plan) -> PlatformRun[R]: ...

    def run_cache_operation(self, slot: ConcurrencySlot, request: bytes) -> bytes:  # noqa: ARG002
        """Call `PlatformWorker.run_cache_operation` where the slot runs."""
        raise UnsupportedError("The disks of this cluster's containers cannot be asked what they hold.")

    def status_message(self) -> str | None:
        """Return what is delaying tasks, if anything."""
        return None

    def why_no_credentials(self) -> str | None:
        return None

    def close(self) -> None:  # noqa: B027
        pass


def record_of(run: str, task: Task, **figures: object) -> TaskRecord:
    """Make a record for a task that no runner has recorded. The task broker fills in its worker and start time."""
    known = {"run": run, "id": task.id, "kind": kind_of(task), "url": url_of(task)}
    return TaskRecord.model_validate({"worker": "", "started": time.time(), "seconds": 0, **known, **figures})
