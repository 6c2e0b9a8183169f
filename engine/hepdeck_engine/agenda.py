"""Which tasks one graph needs next, given those that have finished. Does no I/O."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, count

from hepdeck_engine.chunks import File, Source
from hepdeck_engine.reduction import Reduction
from hepdeck_engine.tasks import ChunkTask, CountTask, MergeTask, Task
from hepdeck_model.errors import RunError
from hepdeck_model.records import TaskRecord


@dataclass(frozen=True)
class Dataset:
    sources: tuple[Source, ...]
    first_parts: int = 1
    """The first file's number of chunks, which the kernel knows. Others' are learned from their first chunks."""
    min_parts: int = 1


class Agenda:
    """Chunks merge file by file, and files into one result."""

    def __init__(self, graph: int, dataset: Dataset, *, numbers_entries: bool) -> None:
        self._graph = graph
        self._dataset = dataset
        self._ready: deque[Task] = deque()
        self._on_finish: dict[str, Callable[[TaskRecord], None]] = {}
        self._merge_numbers = count()
        self._files = Reduction(len(dataset.sources))
        self._parts: dict[int, Reduction] = {}
        self._positions: dict[str, int] = {}
        self._file_ids: dict[int, str | None] = {}
        self._counts: dict[int, int] = {}
        self.entries = 0
        self.chunks = len(dataset.sources) + dataset.first_parts - 1
        self.chunks_done = 0
        self.result: str | None = None
        """The id of the task that holds the final result, once there is one."""

        if numbers_entries and len(dataset.sources) > 1:
            for position, source in enumerate(dataset.sources):
                assert isinstance(source, File)
                self._add(CountTask(graph, position, source), partial(self._counted, position))
        else:
            self._add_chunks([0] * len(dataset.sources))

    def take(self) -> Task | None:
        return self._ready.popleft() if self._ready else None

    def finish(self, record: TaskRecord) -> None:
        """Note a task that succeeded. A second record of the same task adds nothing."""
        position = self._positions.get(record.id)
        if position is not None and self._file_ids.setdefault(position, record.file_id) != record.file_id:
            raise RunError(f"{record.url} was replaced while the run was reading it. Run again.")
        if on_finish := self._on_finish.pop(record.id, None):
            on_finish(record)

    def _add(self, task: Task, on_finish: Callable[[TaskRecord], None]) -> None:
        self._on_finish[task.id] = on_finish
        if isinstance(task, MergeTask):
            self._ready.appendleft(task)  # early, since it frees memory
        else:
            self._positions[task.id] = task.position
            self._ready.append(task)

    def _counted(self, position: int, record: TaskRecord) -> None:
        self._counts[position] = record.stop
        if len(self._counts) == len(self._dataset.sources):
            counts = [entries for _, entries in sorted(self._counts.items())]
            self._add_chunks(list(accumulate(counts[:-1], initial=0)))

    def _add_chunks(self, offsets: list[int]) -> None:
        for position, (source, offset) in enumerate(zip(self._dataset.sources, offsets, strict=True)):
            task = ChunkTask(self._graph, position, source, min_parts=self._dataset.min_parts, offset=offset)
            if position == 0:
                self._add_parts(task, self._dataset.first_parts, first=0)
            else:
                self._add(task, partial(self._chunk_done, task))

    def _add_parts(self, task: ChunkTask, parts: int, first: int) -> None:
        self._parts[task.position] = Reduction(parts)
        for part in range(first, parts):
            sibling = replace(task, part=part, parts=parts)
            self._add(sibling, partial(self._chunk_done, sibling))

    def _chunk_done(self, task: ChunkTask, record: TaskRecord) -> None:
        self.entries += record.stop - record.start
        self.chunks_done += 1
        if task.parts is None:
            self.chunks += record.parts - 1
            self._add_parts(task, record.parts, first=1)
        file_done = partial(self._fill, self._files, self._all_done, (0, task.position))
        self._fill(self._parts[task.position], file_done, (0, task.part), record.id)

    def _fill(self, tree: Reduction, done: Callable[[str], None], slot: tuple[int, int], task_id: str) -> None:
        if merge := tree.fill(slot, task_id):
            above, inputs = merge
            task = MergeTask(self._graph, next(self._merge_numbers), inputs)
            self._add(task, lambda record: self._fill(tree, done, above, record.id))
        elif tree.result is not None:
            done(tree.result)

    def _all_done(self, task_id: str) -> None:
        if self.entries:
            self.result = task_id
        else:
            # Empty chunks give no result, so one loop over nothing supplies the zeros and empty histograms.
            task = ChunkTask(self._graph, 0, self._dataset.sources[0], parts=1, even_if_empty=True)
            self._add(task, lambda record: setattr(self, "result", record.id))
