"""Decides which tasks one graph needs next, given those that have finished. Does no I/O of its own."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import count

from hepdeck_cache.file_state import FileState
from hepdeck_engine.alignment import Alignment, align
from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel.scheduling.checks import Checks
from hepdeck_engine.read_errors import with_advice
from hepdeck_engine.reduction import FAN_IN, Reduction
from hepdeck_engine.tasks import CheckTask, ChunkTask, CountTask, MergeTask
from hepdeck_model.errors import RunError
from hepdeck_model.records import SkippedFile, TaskRecord
from hepdeck_model.text.urls import redact

type GraphTask = CheckTask | ChunkTask | CountTask | MergeTask

# Stands for a result that is left out.
_NOTHING = ""


class TaskPlanner:
    """Plans one graph's tasks. The chunks of each file merge first, and then the files merge into one result."""

    def __init__(
        self,
        graph: int,
        dataset: Dataset,
        *,
        numbers_entries: bool,
        checks: Checks | None = None,
        fan_in: int = FAN_IN,
    ) -> None:
        """With `checks`, files are checked first so that their chunks can be reused."""
        self._checks = checks
        self._fan_in = fan_in
        self._graph = graph
        self._dataset = dataset
        self._ready: deque[GraphTask] = deque()
        self._on_finish: dict[str, Callable[[TaskRecord], None]] = {}
        self._merge_numbers = count()
        self._files = Reduction(len(dataset.sources), fan_in)
        self._parts: dict[int, Reduction] = {}
        self._urls: dict[str, str] = {}
        self._file_ids: dict[str, str | None] = {}
        self._versions: dict[str, str] = {}
        self._counts: dict[File, int] = {}
        self._states: dict[int, FileState | None] = {}
        self._entries: Counter[int] = Counter()
        self._first_tasks: list[ChunkTask] = []
        self.chunks = len(dataset.sources) + (dataset.first_parts or 1) - 1
        self.chunks_done = 0
        self.files_done = 0
        self.skipped: dict[int, SkippedFile] = {}
        self.result: str | None = None
        """The id of the task that holds the final result, once there is one."""

        self._inputs = [source for source in dataset.sources if isinstance(source, File)]
        if dataset.friends or ((numbers_entries or dataset.entry_range) and len(self._inputs) > 1):
            self._to_count = dict.fromkeys([*self._inputs, *(file for each in dataset.friends for file in each.files)])
            for position, file in enumerate(self._to_count):
                self._add(CountTask(graph, position, file), partial(self._counted, file))
        else:
            self._add_chunks([Alignment()] * len(dataset.sources))

    @property
    def entries(self) -> int:
        return self._entries.total() - sum(self._entries[position] for position in self.skipped)

    def take(self) -> GraphTask | None:
        while self._ready:
            if self.awaits((task := self._ready.popleft()).id):  # a check may have served the chunk already
                return task
        return None

    def awaits(self, task_id: str) -> bool:
        return task_id in self._on_finish

    def finish(self, record: TaskRecord) -> None:
        """Note a task's end. A failure raises, unless its file may be skipped. A second success adds nothing."""
        if record.error:
            if not (record.fault in self._dataset.skipped_faults and self.awaits(record.id)):
                raise RunError(with_advice(record.error))
        elif (url := self._urls.get(record.id)) and not self._is_as_before(url, record):
            raise RunError(
                f"{record.url} was replaced while the run was reading it, or its replicas differ. Run again."
            )
        if on_finish := self._on_finish.pop(record.id, None):
            on_finish(record)

    def _is_as_before(self, url: str, record: TaskRecord) -> bool:
        version = record.file_version
        is_same_version = version is None or self._versions.setdefault(url, version) == version
        return is_same_version and self._file_ids.setdefault(url, record.file_id) == record.file_id

    def _add(self, task: GraphTask, on_finish: Callable[[TaskRecord], None]) -> None:
        self._on_finish[task.id] = on_finish
        self._ready.append(task)
        if isinstance(task, ChunkTask | CountTask) and isinstance(task.source, File):
            self._urls[task.id] = task.source.url

    def _counted(self, file: File, record: TaskRecord) -> None:
        if record.error:
            # Skipping the file would shift the number of every entry after it.
            raise RunError(f"{record.error}\nNo file can be skipped where entries are paired or picked by number.")
        self._counts[file] = record.stop
        if len(self._counts) == len(self._to_count):
            friends = [replace(each, files=self._as_counted(each.files)) for each in self._dataset.friends]
            self._add_chunks(align(self._as_counted(self._inputs), friends, self._counts))

    def _as_counted(self, files: Iterable[File]) -> tuple[File, ...]:
        """A chunk reports only its own file's version, so it is told which versions of the others to read."""
        return tuple(replace(file, version=self._versions.get(file.url)) for file in files)

    def _add_chunks(self, alignments: list[Alignment]) -> None:
        dataset = self._dataset
        self._first_tasks = [
            ChunkTask(self._graph, position, source, dataset.min_parts, alignment, dataset.entry_range, dataset.needed)
            for position, (source, alignment) in enumerate(zip(dataset.sources, alignments, strict=True))
        ]
        if not self._checks:
            for task in self._first_tasks:
                self._add_file(task)
            return
        friends = (file for each in alignments for friend in each.friends for file in friend.files)
        self._to_check = [*self._inputs, *{file.url: file for file in friends}.values()]
        first, *others = self._first_tasks
        # The first file's further chunks can start with its first, and so must not wait for a check that serves that.
        leading = [replace(first, parts=dataset.first_parts)] if (dataset.first_parts or 1) == 1 else []
        chunks = [] if dataset.friends else [*leading, *others]
        tolerates_outage = "origin" in dataset.skipped_faults
        for check in self._checks.tasks(self._graph, self._to_check, chunks, tolerates_outage=tolerates_outage):
            self._add(check, partial(self._checked, self._checks, check))

    def _checked(self, checks: Checks, check: CheckTask, _: TaskRecord) -> None:
        states = checks.states(check)
        if not self._dataset.friends:
            for position, state in states.items():
                self._add_file(replace(self._first_tasks[position], state=state))
            return
        self._states |= states
        if len(self._states) == len(self._to_check):
            by_url = {self._to_check[position].url: state for position, state in self._states.items()}
            for task in self._first_tasks:
                theirs = [by_url[file.url] for friend in task.alignment.friends for file in friend.files]
                state = self._states[task.position] if all(theirs) else None
                self._add_file(replace(task, state=state, friend_states=tuple(filter(None, theirs))))

    def _add_file(self, task: ChunkTask) -> None:
        if task.position == 0 and self._dataset.first_parts:
            self._add_parts(task, self._dataset.first_parts, first=0)
        else:
            self._add(task, partial(self._chunk_done, task))

    def _add_parts(self, task: ChunkTask, parts: int, first: int) -> None:
        self._parts[task.position] = Reduction(parts, self._fan_in)
        for part in range(first, parts):
            sibling = replace(task, part=part, parts=parts)
            self._add(sibling, partial(self._chunk_done, sibling))

    def _chunk_done(self, task: ChunkTask, record: TaskRecord) -> None:
        self._entries[task.position] += record.entries
        self.chunks_done += 1
        if record.error:
            self.skipped.setdefault(task.position, SkippedFile(url=record.url or "", cause=record.error))
        if task.parts is None:
            self.chunks += record.parts - 1
            self._add_parts(task, record.parts, first=1)
        file_done = partial(self._file_done, task.position)
        self._fill(self._parts[task.position], file_done, (0, task.part), _NOTHING if record.error else record.id)

    def _file_done(self, position: int, task_id: str) -> None:
        """A file is skipped whole, also if only one of its chunks is bad."""
        del self._parts[position]
        if self._dataset.refuses_empty_files and not self._entries[position]:
            raise RunError(f"{self._inputs[position].name} of {redact(self._inputs[position].url)} has no entry.")
        is_skipped = position in self.skipped
        self.files_done += isinstance(self._dataset.sources[position], File) and not is_skipped
        self._fill(self._files, self._all_done, (0, position), _NOTHING if is_skipped else task_id)

    def _fill(self, tree: Reduction, done: Callable[[str], None], node: tuple[int, int], task_id: str) -> None:
        if merge := tree.fill(node, task_id):
            above, inputs = merge[0], tuple(filter(None, merge[1]))
            if len(inputs) > 1:
                task = MergeTask(self._graph, next(self._merge_numbers), inputs)
                self._add(task, lambda record: self._fill(tree, done, above, record.id))
            else:
                self._fill(tree, done, above, inputs[0] if inputs else _NOTHING)
        elif tree.result is not None:
            done(tree.result)

    def _all_done(self, task_id: str) -> None:
        if self.entries:
            self.result = task_id
            return
        tasks = (self._first_tasks[self._dataset.schema_position], *self._first_tasks)
        readable = next((task for task in tasks if task.position not in self.skipped), None)
        if readable is None:
            raise RunError(f"None of the files can be read. {self.skipped[0].cause}")
        # Empty chunks give no result, so one loop over nothing supplies the zeros and empty histograms.
        self._add(replace(readable, parts=1, reads_nothing=True), self._nothing_read)

    def _nothing_read(self, record: TaskRecord) -> None:
        if record.error:
            raise RunError(record.error)
        self.result = record.id
