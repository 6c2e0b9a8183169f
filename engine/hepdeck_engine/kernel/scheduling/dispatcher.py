"""Decides which cache group gets each task, and when. Does no I/O of its own.

With several cache groups, each gets only as many tasks as it has cores, so that the executor has none to move about.
"""

from collections import Counter, deque
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.scheduling.locality_hints import LocalityHints
from hepdeck_engine.kernel.scheduling.placement import CacheGroup, homes
from hepdeck_engine.tasks import BatchTask, CheckTask, ChunkTask, CountTask, OpenTask, url_of
from hepdeck_model.records import TaskRecord

type ReadTask = ChunkTask | CountTask | CheckTask
type _Assigned = ReadTask | BatchTask | OpenTask

_ANYWHERE = ""
# The seconds that stealing a cached chunk must save. Less is within the noise of a busy node, and a second copy costs
# traffic and space.
_MIN_GAIN_SECONDS = 1.0
_MAX_BATCH = 256
_FEWEST_OPENED, _MOST_OPENED = 4, 16


@dataclass(frozen=True)
class _Waiting:
    task: ReadTask
    holders: tuple[str, ...] = ()
    """The caches that have read the task's chunk before."""
    cold_seconds: float = 0.0


class Dispatcher:
    def __init__(self, locality_hints: LocalityHints | None) -> None:
        """Without `locality_hints`, any task goes to any worker."""
        self.batched_graphs: Container[int] = ()
        """The chunks of these graphs first go in batches, and get a task each only if the reuse store lacks them."""
        self.tasks_per_core = 3
        """With one cache group. Three keep all cores busy."""
        self._batches: dict[str, list[_Waiting]] = {}
        self._numbers = count()
        self._need_files: set[str] = set()
        self._unopened: set[str] = set()
        """The first chunks of the remote files that batches have missed, until those files are opened ahead."""
        self._locality_hints = locality_hints
        self._cache_groups: dict[str, CacheGroup] = {}
        self._new: list[ReadTask] = []
        self._queues: dict[str, deque[_Waiting]] = {_ANYWHERE: deque()}
        self._submitted: dict[str, tuple[_Assigned, str]] = {}
        self._busy: Counter[str] = Counter()
        self._last_progress: dict[str, float] = {}
        """When each group last took or finished a task."""
        self._warm_seconds: deque[float] = deque(maxlen=50)
        self.has_placed = False

    def add(self, task: ReadTask) -> None:
        self._new.append(task)

    def assign(self, cache_groups: Sequence[CacheGroup], now: float) -> Iterator[tuple[_Assigned, tuple[str, ...]]]:
        """Yield the tasks to submit now, each with the workers that it prefers."""
        self._sort_into(
            {group.cache: group for group in cache_groups} if self._locality_hints and len(cache_groups) > 1 else {}
        )
        if not self._cache_groups:
            # With no worker ready, one task is enough to show what is wrong.
            workers = sum(len(group.workers) for group in cache_groups)
            share = self._share(_ANYWHERE, workers)
            while self._queues[_ANYWHERE] and self._busy.total() < max(1, self.tasks_per_core * workers):
                yield self._note_submitted(self._next_of(_ANYWHERE, share, workers), _ANYWHERE, now), ()
            return
        for cache, group in self._cache_groups.items():
            share = self._share(cache, len(group.workers))
            while self._queues[cache] and self._has_room(cache):
                yield self._note_submitted(self._next_of(cache, share, len(group.workers)), cache, now), group.workers
        for cache, group in self._cache_groups.items():
            while self._has_room(cache) and (stolen := self._steal(cache, now)):
                yield self._note_submitted(stolen.task, cache, now), group.workers

    def finish(self, record: TaskRecord, now: float) -> _Assigned | None:
        """Return the task that has ended, or None if the executor ran it again by itself."""
        if record.id not in self._submitted:
            return None
        task, cache = self._submitted.pop(record.id)
        self._busy[cache] -= 1
        self._last_progress[cache] = now
        if isinstance(task, BatchTask):
            self._put_back(self._batches.pop(task.id), record, cache)
        elif self._locality_hints and record.cache and isinstance(task, ChunkTask) and record.url and not record.error:
            seconds = max(0.0, record.seconds - record.compile_seconds)
            was_cold = record.bytes_from_origin > record.bytes_from_cache
            if record.bytes_from_origin or record.bytes_from_cache or record.reused or record.wrote_skim:
                self._locality_hints.note(_key(task), record.cache, seconds if was_cold else None)
            if not was_cold:
                self._warm_seconds.append(seconds)
        return task

    def _put_back(self, carried: list[_Waiting], record: TaskRecord, cache: str) -> None:
        """Put the chunks that a batch has not served back at the front of its queue."""
        tried = list(zip(carried, record.batched, strict=False))
        missed = [waiting for waiting, served in tried if not served]
        self._need_files.update(waiting.task.id for waiting in missed)
        self._unopened.update(waiting.task.id for waiting in missed if _begins_remote_file(waiting.task))
        if cache in self._queues:
            self._queues[cache].extendleft(reversed([*missed, *carried[len(tried) :]]))
        else:
            self._new += [waiting.task for waiting in (*missed, *carried[len(tried) :])]

    def _share(self, cache: str, workers: int) -> int:
        """Return how many chunks a batch takes, so that every idle worker gets some."""
        return min(_MAX_BATCH, -(-len(self._queues[cache]) // max(1, workers - self._busy[cache])))

    def _next_of(self, cache: str, share: int, workers: int) -> _Assigned:
        queue, carried = self._queues[cache], list[_Waiting]()
        if opening := self._opening_ahead(queue, workers):
            return opening
        graph = queue[0].task.graph
        while queue and len(carried) < share and self._may_be_batched(queue[0].task) and queue[0].task.graph == graph:
            carried.append(queue.popleft())
        if len(carried) < 2:
            return (carried[0] if carried else queue.popleft()).task
        chunks = tuple(each.task for each in carried if isinstance(each.task, ChunkTask))
        batch = BatchTask(graph, next(self._numbers), chunks)
        self._batches[batch.id] = carried
        return batch

    def _opening_ahead(self, queue: deque[_Waiting], workers: int) -> OpenTask | None:
        """Return a task that opens the next files of a queue, but for those that its workers are about to open."""
        if not self._unopened or len(queue) <= workers or queue[workers].task.id not in self._unopened:
            return None
        tasks = [each.task for each in islice(queue, workers, workers + _MOST_OPENED) if each.task.id in self._unopened]
        files = tuple(
            (task.source, task.state)
            for task in tasks
            if isinstance(task, ChunkTask) and isinstance(task.source, File) and task.state
        )
        if len(files) < _FEWEST_OPENED:
            return None
        self._unopened.difference_update(task.id for task in tasks)
        return OpenTask(tasks[0].graph, next(self._numbers), files)

    def _may_be_batched(self, task: ReadTask) -> bool:
        is_checked = isinstance(task, ChunkTask) and task.state is not None and not task.attempt
        return is_checked and task.graph in self.batched_graphs and task.id not in self._need_files

    def _has_room(self, cache: str) -> bool:
        return self._busy[cache] < len(self._cache_groups[cache].workers)

    def _note_submitted(self, task: _Assigned, cache: str, now: float) -> _Assigned:
        self._submitted[task.id] = (task, cache)
        self._busy[cache] += 1
        self._last_progress[cache] = now
        return task

    def _sort_into(self, cache_groups: dict[str, CacheGroup]) -> None:
        tasks, self._new = self._new, []
        if cache_groups != self._cache_groups:
            tasks += [waiting.task for queue in self._queues.values() for waiting in queue]
            tasks.sort(key=lambda task: (task.graph, task.position))
            self._cache_groups = cache_groups
            self._queues = {cache: deque() for cache in cache_groups or [_ANYWHERE]}
        if not (cache_groups and self._locality_hints):
            self._queues[_ANYWHERE].extend(map(_Waiting, tasks))
        elif tasks:
            self.has_placed = True
            keys = list(map(_key, tasks))
            by_hash = homes(keys, {cache: len(group.workers) for cache, group in cache_groups.items()})
            for task, key, home in zip(tasks, keys, by_hash, strict=True):
                history = self._locality_hints.of(key)
                holders = tuple(cache for cache in history.caches if cache in cache_groups)
                chosen = min(holders, key=self._backlog, default=home)
                self._queues[chosen].append(_Waiting(task, holders, history.cold_seconds))

    def _backlog(self, cache: str) -> float:
        return len(self._queues[cache]) / len(self._cache_groups[cache].workers)

    def _steal(self, thief: str, now: float) -> _Waiting | None:
        """Take the last task of another group, if fetching its chunk again is quicker than waiting for that group."""
        warm = sum(self._warm_seconds) / max(1, len(self._warm_seconds))
        for victim in sorted(filter(self._queues.get, self._cache_groups), key=self._backlog, reverse=True):
            last = self._queues[victim][-1]
            # A group that has made no progress for a while may well stay stuck as long again.
            expected_wait = (self._backlog(victim) + 1) * warm + now - self._last_progress.get(victim, now)
            if not last.holders or thief in last.holders or last.cold_seconds + _MIN_GAIN_SECONDS < expected_wait:
                return self._queues[victim].pop()
        return None


def _begins_remote_file(task: ReadTask) -> bool:
    return isinstance(task, ChunkTask) and not task.part and "://" in (url_of(task) or "")


def _key(task: ReadTask) -> str:
    """Return a task's placement key. It omits the position, so a chunk keeps its cache when the file list changes."""
    return f"{url_of(task) or task.id} {task.part if isinstance(task, ChunkTask) else 0}"
