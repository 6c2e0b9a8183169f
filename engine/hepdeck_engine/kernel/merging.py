"""An executor that brings partial results to the kernel chunk by chunk, where they are too large to merge on workers.

The tree of merges stays the TaskPlanner's, so order, skipped files and sums of floats are those of any other run.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Protocol

from hepdeck_engine.kernel.executor import Execution, Executor
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.tasks import ChunkTask, Graph, MergeTask, Plan, Task
from hepdeck_model.records import RunRecord, TaskRecord


class Outputs(Protocol):
    def unload(self, task: ChunkTask, record: TaskRecord, packed: bytes) -> bytes:
        """Return a chunk's partial result without its bulk."""

    def resumed(self, task: ChunkTask) -> tuple[dict[str, object], bytes] | None:
        """Return the record's fields and the unloaded result of a chunk that an earlier run has finished."""


type Merge = Callable[[Graph, list[bytes]], bytes]


class KernelMerging:
    def __init__(self, executor: Executor, outputs: Outputs, merge: Merge) -> None:
        self._executor = executor
        self._outputs = outputs
        self._merge = merge

    @property
    def name(self) -> str:
        return self._executor.name

    @property
    def shares_disks(self) -> bool:
        return self._executor.shares_disks

    @contextmanager
    def execute(self, plan: Plan) -> Iterator[Execution]:
        with tempfile.TemporaryFile() as spool, self._executor.execute(plan) as execution:
            yield _Execution(execution, plan, spool, self._outputs, self._merge)


class _Execution:
    def __init__(self, cluster: Execution, plan: Plan, spool: IO[bytes], outputs: Outputs, merge: Merge) -> None:
        """Results wait for their merge in `spool`, since every file of the dataset may have one waiting."""
        self.fan_in = cluster.fan_in
        self._cluster = cluster
        self._plan = plan
        self._spool = spool
        self._outputs = outputs
        self._merge = merge
        self._graphs = {index for index, graph in enumerate(plan.graphs) if graph.has_snapshot}
        self._awaited: dict[str, ChunkTask] = {}
        self._extents: dict[str, tuple[int, int]] = {}
        self._done_here: list[TaskRecord] = []

    def cache_groups(self) -> Sequence[CacheGroup]:
        return self._cluster.cache_groups()

    def why_waiting(self) -> str | None:
        return self._cluster.why_waiting()

    def submit(self, task: Task, workers: Sequence[str]) -> None:
        if task.graph in self._graphs and isinstance(task, MergeTask):
            began = time.time()
            self._keep(task.id, self._merge(self._plan.graphs[task.graph], list(map(self.fetch, task.inputs))))
            seconds = time.time() - began
            self._done_here.append(
                TaskRecord(
                    run=self._plan.run, id=task.id, kind="merge", worker="kernel", started=began, seconds=seconds
                )
            )
            return
        if task.graph in self._graphs and isinstance(task, ChunkTask):
            if resumed := self._outputs.resumed(task):
                self._keep(task.id, resumed[1])
                fields = {
                    "run": self._plan.run,
                    "worker": "kernel",
                    "started": time.time(),
                    "seconds": 0,
                    "reused": "results",
                }
                self._done_here.append(TaskRecord.model_validate(resumed[0] | fields))
                return
            self._awaited[task.id] = task
        self._cluster.submit(task, workers)

    def discard(self, task_id: str) -> None:
        self._awaited.pop(task_id, None)
        self._cluster.discard(task_id)

    def finished(self) -> list[TaskRecord]:
        if self._done_here:
            records, self._done_here = self._done_here, []
            return records
        records = self._cluster.finished()
        for record in records:
            if not record.error and (task := self._awaited.pop(record.id, None)):
                self._keep(task.id, self._outputs.unload(task, record, self._cluster.fetch(task.id)))
                self._cluster.discard(task.id)
        return records

    def fetch(self, task_id: str) -> bytes:
        if task_id not in self._extents:
            return self._cluster.fetch(task_id)
        offset, size = self._extents[task_id]
        self._spool.seek(offset)
        return self._spool.read(size)

    def report(self, run: RunRecord) -> bool:
        return self._cluster.report(run)

    def _keep(self, task_id: str, partial: bytes) -> None:
        self._extents[task_id] = (self._spool.seek(0, os.SEEK_END), len(partial))
        self._spool.write(partial)
