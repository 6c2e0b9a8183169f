"""An executor without a cluster: one slot on this host, which runs each task as it is submitted."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.reduction import FAN_IN
from hepdeck_engine.tasks import MergeTask, Plan, Task
from hepdeck_engine.worker.slot import Slot
from hepdeck_model.records import RunRecord, TaskRecord


class LocalExecutor:
    name = "alone"
    shares_disks = True

    def __init__(self, directory: Path, environment: Callable[[Path], Mapping[str, str]]) -> None:
        self.slot = Slot(self.name, directory, directory / "slot", environment)

    @contextmanager
    def execute(self, plan: Plan) -> Iterator["_Execution"]:
        yield _Execution(self.slot, plan)


class _Execution:
    fan_in = FAN_IN
    takes_batches = False

    def __init__(self, slot: Slot, plan: Plan) -> None:
        self._slot = slot
        self._plan = plan
        self._results: dict[str, bytes] = {}
        self._records: list[TaskRecord] = []

    def cache_groups(self) -> list[CacheGroup]:
        return [CacheGroup("here", (self._slot.name,))]

    def why_waiting(self) -> None:
        return None

    def submit(self, task: Task, workers: Sequence[str]) -> None:  # noqa: ARG002
        inputs = [self._results.pop(name) for name in task.inputs] if isinstance(task, MergeTask) else []
        record, self._results[task.id] = self._slot.run(self._plan, task, inputs)
        self._records.append(record)

    def discard(self, task_id: str) -> None:
        del self._results[task_id]

    def finished(self) -> list[TaskRecord]:
        if not self._records:
            time.sleep(0.1)  # a retry is not due yet
        records, self._records = self._records, []
        return records

    def is_delivered(self, task_id: str) -> bool:  # noqa: ARG002
        return False

    def prefetch(self, task_ids: Sequence[str]) -> None:
        pass

    def fetch(self, task_id: str) -> bytes:
        return self._results[task_id]

    def report(self, run: RunRecord) -> bool:  # noqa: ARG002
        return True
