"""What the supervisor asks of Spark, Lambda and the like. All of it blocks, and is called from many threads."""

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
class Seat:
    """The right to have one task under way. Users know it as a worker."""

    name: str
    cache: str | None = None
    """As in WorkerSample. None where a task cannot choose its node."""


class Work[R](ABC):
    """One run. R is a partial result, or its address."""

    fan_in = FAN_IN

    @abstractmethod
    def perform(self, task: Task, inputs: list[R], seat: Seat) -> tuple[TaskRecord, R]:
        """A failure on the platform raises an Error. One in the task is in the record."""

    @abstractmethod
    def read(self, result: R) -> bytes: ...

    def discard(self, result: R) -> None:  # noqa: B027
        """Free a result that no task will need."""

    @abstractmethod
    def close(self, *, was_interrupted: bool) -> None:
        """End the tasks under way, and remove what the run has stored."""


class Platform[R](ABC):
    greeting_seconds: ClassVar[float | None] = None
    """An idle seat is greeted again this often."""
    can_scale: ClassVar[bool] = True
    credentials: Contents = {}  # noqa: RUF012 (replaced, never changed)
    """The user's, as they are now."""

    def seats(self, workers: int) -> Sequence[Seat]:
        """Asked every second. A ClusterError ends the cluster."""
        return [Seat(worker_name(number)) for number in range(1, workers + 1)]

    def greet(self, seat: Seat) -> None:  # noqa: B027
        """Get ROOT started for a new seat, where that lasts. An Error says why the seat is of no use."""

    @abstractmethod
    def begin(self, plan: Plan) -> Work[R]: ...

    def on_cache(self, seat: Seat, errand: bytes) -> bytes:  # noqa: ARG002
        """`Post.on_cache`, at the seat."""
        raise UnsupportedError("The disks of this cluster's containers cannot be asked what they hold.")

    def remark(self) -> str | None:
        """What holds tasks up, if anything."""
        return None

    def why_no_credentials(self) -> str | None:
        return None

    def close(self) -> None:  # noqa: B027
        pass


def record_of(run: str, task: Task, **figures: object) -> TaskRecord:
    """For a task that no slot has recorded. The crew says whose it is, and when it began."""
    known = {"run": run, "id": task.id, "kind": kind_of(task), "url": url_of(task)}
    return TaskRecord.model_validate({"worker": "", "started": time.time(), "seconds": 0, **known, **figures})
