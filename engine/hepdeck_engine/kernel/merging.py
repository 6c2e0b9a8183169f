"""An executor that brings partial results to the kernel: small ones, those of batches, and those too large for workers.

The tree of merges stays the TaskPlanner's, so order, skipped files and sums of floats are those of any other run.
"""

import pickle
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from hepdeck_engine.kernel.executor import Execution, Executor
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.tasks import CheckTask, ChunkTask, Graph, MergeTask, Plan, Task, chunks_in, record_of
from hepdeck_model.errors import RunError
from hepdeck_model.records import RunRecord, TaskRecord

_MOST_HELD, _LARGEST_HELD = 500_000_000, 4_000_000
_BATCHES_AT_ONCE = 8


class Outputs(Protocol):
    def unload(self, task: ChunkTask, record: TaskRecord, packed: bytes) -> bytes:
        """Return a chunk's partial result without its bulk."""

    def resumed(self, task: ChunkTask) -> tuple[dict[str, object], bytes] | None:
        """Return the record's fields and the unloaded result of a chunk that an earlier run has finished."""


type Merge = Callable[[Graph, Iterable[bytes]], bytes]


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
        with (
            tempfile.TemporaryDirectory(prefix="hepdeck-results-") as folder,
            self._executor.execute(replace(plan, takes_deliveries=True)) as execution,
        ):
            yield _Execution(execution, plan, _Spool(Path(folder)), self._outputs, self._merge)


class _Execution:
    def __init__(self, cluster: Execution, plan: Plan, spool: "_Spool", outputs: Outputs, merge: Merge) -> None:
        self.fan_in = cluster.fan_in
        self.takes_batches = cluster.takes_batches
        self._cluster = cluster
        self._plan = plan
        self._spool = spool
        self._outputs = outputs
        self._merge = merge
        self._graphs = {index for index, graph in enumerate(plan.graphs) if graph.merges_in_kernel}
        self._awaited: dict[str, Task] = {}
        self._done_here: list[TaskRecord] = []
        self._arrived: deque[TaskRecord] = deque()
        self._next: list[TaskRecord] = []

    def cache_groups(self) -> Sequence[CacheGroup]:
        return self._cluster.cache_groups()

    def why_waiting(self) -> str | None:
        return self._cluster.why_waiting()

    def submit(self, task: Task, workers: Sequence[str]) -> None:
        if isinstance(task, MergeTask) and any(name in self._spool for name in task.inputs):
            began = time.time()
            self._spool.put(task.id, self._merge(self._plan.graphs[task.graph], map(self._consumed, task.inputs)))
            seconds = time.time() - began
            self._done_here.append(
                TaskRecord(
                    run=self._plan.run, id=task.id, kind="merge", worker="kernel", started=began, seconds=seconds
                )
            )
            return
        if chunks_in(task):
            self._awaited[task.id] = task
        if task.graph in self._graphs and isinstance(task, ChunkTask):
            if resumed := self._outputs.resumed(task):
                self._spool.put(task.id, resumed[1])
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
        (self._spool if task_id in self._spool else self._cluster).discard(task_id)

    def finished(self) -> list[TaskRecord]:
        if self._done_here:
            records, self._done_here = self._done_here, []
            return records
        if not (self._arrived or self._next):
            self._arrived += self._cluster.finished()
        ended = self._next or self._prefetched()
        self._next = self._prefetched()
        return [each for record in ended for each in self._taken(record)]

    def _prefetched(self) -> list[TaskRecord]:
        """Return the records up to some batches, whose results then travel while the kernel takes earlier ones."""
        ended, batches = [], list[str]()
        while self._arrived and len(batches) < _BATCHES_AT_ONCE:
            ended.append(record := self._arrived.popleft())
            if any(record.batched) and record.id in self._awaited:
                batches.append(record.id)
        self._cluster.prefetch(batches)
        return ended

    def _taken(self, record: TaskRecord) -> list[TaskRecord]:
        task = None if record.error else self._awaited.pop(record.id, None)
        if isinstance(task, ChunkTask):
            self._spool.put(task.id, self._outputs.unload(task, record, self._consumed(task.id)))
        elif task:
            return self._unpacked(task, record)
        elif not record.error and self._cluster.is_delivered(record.id):
            self._spool.put(record.id, self._consumed(record.id))
        return [record]

    def is_delivered(self, task_id: str) -> bool:
        return task_id in self._spool

    def prefetch(self, task_ids: Sequence[str]) -> None:
        self._cluster.prefetch([each for each in task_ids if each not in self._spool])

    def fetch(self, task_id: str) -> bytes:
        return self._spool.get(task_id) if task_id in self._spool else self._cluster.fetch(task_id)

    def report(self, run: RunRecord) -> bool:
        return self._cluster.report(run)

    def _unpacked(self, batch: Task, record: TaskRecord) -> list[TaskRecord]:
        """Keep the results of a batch's chunks, and return its record followed by one for each of those."""
        if not (any(record.batched) or isinstance(batch, CheckTask)):
            self._cluster.discard(batch.id)
            return [record]
        # The result has a record too, since a batch that was lost and run again may have served other chunks.
        record, whole = pickle.loads(self._consumed(batch.id))
        if isinstance(batch, CheckTask):
            self._spool.put(batch.id, whole.partial)
        records, shared = [record], record.model_dump(include={"run", "worker", "cache", "started"}) | {"seconds": 0}
        for task, outcome in zip(chunks_in(batch), whole.batched, strict=False):
            if outcome:
                self._spool.put(task.id, outcome.partial)
                records.append(record_of(task, outcome, shared))
        return records

    def _consumed(self, task_id: str) -> bytes:
        result = self.fetch(task_id)
        self.discard(task_id)
        return result


class _Spool:
    """Results that wait for their merge: small ones in memory, others on disk. Every file may have one waiting."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._results: dict[str, bytes | Path] = {}
        self._held = 0

    def __contains__(self, task_id: str) -> bool:
        return task_id in self._results

    def put(self, task_id: str, result: bytes) -> None:
        if len(result) <= min(_LARGEST_HELD, _MOST_HELD - self._held):
            self._results[task_id], self._held = result, self._held + len(result)
            return
        path = self._results[task_id] = self._folder / task_id
        try:
            path.write_bytes(result)
        except OSError as error:
            raise RunError(f"Cannot keep a partial result in {self._folder}: {error.strerror}. Set TMPDIR.") from None

    def get(self, task_id: str) -> bytes:
        return result if isinstance(result := self._results[task_id], bytes) else result.read_bytes()

    def discard(self, task_id: str) -> None:
        if isinstance(result := self._results.pop(task_id), bytes):
            self._held -= len(result)
        else:
            result.unlink()
