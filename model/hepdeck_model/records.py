"""What happened on a cluster: a record for every task and run, and a sample of every worker each second.

Times are seconds since the Unix epoch.
"""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, Self

from pydantic import computed_field

from hepdeck_model.shape import Shape
from hepdeck_model.text.sizes import format_size

_MAX_NOTES = 5


class IoCounters(Shape):
    """Counters of reads through a cache. bytes_from_cache + bytes_from_origin is what the reader was given."""

    bytes_from_cache: int = 0
    bytes_from_origin: int = 0
    bytes_checked: int = 0
    """Bytes read from the origin only to see whether a file has changed."""
    cache_faults: int = 0
    """How often the cache was corrupt, full or unwritable, and the origin was used instead."""
    bytes_from_bucket: int = 0
    """The part of bytes_from_cache that came from an object cache."""
    bytes_from_xcache: int = 0
    """The part of bytes_from_cache that an XCache held already. Bytes from neither it nor a bucket are a journal's."""
    bytes_unused: int = 0
    """Bytes that were fetched ahead, and never given to the reader."""
    opens_unchecked: int = 0
    """How often a file was opened offline, without a check at its origin of whether it has changed."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def hit_rate(self) -> float:
        """The share of bytes that came from the cache, 0 to 1; 0 when nothing was read."""
        delivered = self.bytes_from_cache + self.bytes_from_origin
        return self.bytes_from_cache / delivered if delivered else 0.0

    def summary(self) -> str:
        cached, fetched = format_size(self.bytes_from_cache), format_size(self.bytes_from_origin)
        faults = f", {self.cache_faults} cache faults" if self.cache_faults else ""
        offline = "; read offline, so freshness was not checked" if self.opens_unchecked else ""
        return f"{cached} from cache, {fetched} from origin, hit rate {self.hit_rate:.1%}{faults}{offline}"

    def plus(self, other: "IoCounters") -> Self:
        return self._combined(other, 1)

    def minus(self, other: "IoCounters") -> Self:
        return self._combined(other, -1)

    def _combined(self, other: "IoCounters", sign: int) -> Self:
        return self.model_copy(
            update={name: getattr(self, name) + sign * getattr(other, name) for name in IoCounters.model_fields}
        )


class TaskRecord(IoCounters):
    """One finished attempt at a task."""

    run: str
    """The id of the task's run. Empty for a task of another tool."""
    id: str
    kind: Literal["chunk", "merge", "count", "check", "other"]
    """A "count" task only opens a file, for graphs that need dataset-wide entry numbers. A "check" task asks origins
    whether some files have changed."""
    label: str | None = None
    """A description of a task of the kind "other"."""
    worker: str
    started: float
    seconds: float
    cpu_seconds: float = 0.0
    memory: int = 0
    """The resident bytes of the process that ran the task, at the task's end."""
    compile_seconds: float = 0.0
    """The CPU time that went by before the first entry."""
    open_seconds: float = 0.0
    """The time that it took to open the file."""
    cache: str | None = None
    """The cache that the task read through, as in WorkerSample."""
    url: str | None = None
    """The chunk's file, without its query."""
    start: int = 0
    stop: int = 0
    """The chunk holds the entries from start up to, but not including, stop."""
    entries: int = 0
    """The number of the chunk's entries that were read: all, unless there is an entry list."""
    parts: int = 1
    """How many chunks the file is split into."""
    file_id: str | None = None
    """ROOT's UUID of the file."""
    file_version: str | None = None
    """What tells the file from others with that UUID, such as a copy that has been updated."""
    reused: Literal["results", "skim"] | None = None
    """What was used instead of the file: stored results, with no event loop, or for "skim" stored columns."""
    wrote_skim: bool = False
    """Whether the task has stored columns."""
    loop: Literal["generated", "rdataframe"] | None = None
    """The event loop that ran. It is RDataFrame's if that ran for any result."""
    loop_note: str | None = None
    """Why RDataFrame's loop ran."""
    batched: tuple[str | None, ...] = ()
    """For a task that carries many chunks: the file of each one that it has come to, or None for one that the reuse
    store could not serve."""
    reuse_note: str | None = None
    """What kept this chunk from being reused, or from being kept for later runs."""
    error: str | None = None
    cancelled: bool = False
    """Whether the task was cut off, since its run was cancelled or failed. Only its label and its times are known."""
    fault: Literal["origin", "file"] | None = None
    """Whether the error is in reaching the origin, or in the file itself."""
    invocations: int = 0
    """The number of invocations of a Lambda function, including failed ones."""
    gb_seconds: float = 0.0
    """The duration of those invocations, multiplied by the function's memory."""

    def as_sample(self) -> "WorkerSample":
        """Return a worker sample that holds the task's mean rates."""
        seconds = self.seconds or math.inf
        return WorkerSample(
            worker=self.worker,
            time=self.started + self.seconds,
            ready=True,
            cpu=self.cpu_seconds / seconds,
            memory=self.memory,
            cache_rate=self.bytes_from_cache / seconds,
            bucket_rate=self.bytes_from_bucket / seconds,
            xcache_rate=self.bytes_from_xcache / seconds,
            origin_rate=self.bytes_from_origin / seconds,
            network_rate=(self.bytes_from_origin + self.bytes_checked) / seconds,
            estimated=True,
        )


class SkippedFile(Shape):
    url: str
    cause: str


class Advice(Shape):
    """What limited a run's speed."""

    bound_by: Literal["start-up", "origin", "cpu", "waiting"]
    more_workers_help: bool
    text: str


class Reuse(Shape):
    """What a run took from earlier ones, and left for later ones. The counts are of chunks."""

    from_results: int = 0
    """Chunks that were served from stored results, with no event loop."""
    from_skims: int = 0
    """Chunks that were computed from stored columns, without their files."""
    skims_written: int = 0
    """Chunks of which columns were stored."""
    notes: tuple[str, ...] = ()
    """Why no more could be reused."""

    def plus(self, tasks: Sequence[TaskRecord]) -> Self:
        return self.noting(*(task.reuse_note for task in tasks)).model_copy(
            update={
                "from_results": self.from_results + sum(task.reused == "results" for task in tasks),
                "from_skims": self.from_skims + sum(task.reused == "skim" for task in tasks),
                "skims_written": self.skims_written + sum(task.wrote_skim for task in tasks),
            }
        )

    def noting(self, *notes: str | None) -> Self:
        return self.model_copy(update={"notes": _distinct(*self.notes, *notes)})

    def summary(self, chunks: int) -> str:
        """Return a phrase that counts the reused chunks, or "" if nothing was reused."""
        counts = {"stored results": self.from_results, "stored columns": self.from_skims}
        return ", ".join(f"{count:,} of {chunks:,} chunks from {what}" for what, count in counts.items() if count)


class Loops(Shape):
    """How many chunks each event loop has run over."""

    generated: int = 0
    rdataframe: int = 0
    notes: tuple[str, ...] = ()
    """Why RDataFrame's loop ran."""

    def plus(self, tasks: Sequence[TaskRecord]) -> "Loops":
        return Loops(
            generated=self.generated + sum(task.loop == "generated" for task in tasks),
            rdataframe=self.rdataframe + sum(task.loop == "rdataframe" for task in tasks),
            notes=_distinct(*self.notes, *(task.loop_note for task in tasks)),
        )


def _distinct(*notes: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, notes)))[:_MAX_NOTES]


class Subject(Shape):
    """What a run was about, as History names it. None of this goes to the facility."""

    notebook: str
    """The name of the notebook or script, or "" if there is none."""
    dataset: str
    results: str
    analysis: str
    """Equal for runs that ask for the same columns of the same files, whatever their cuts and bins."""
    series: str | None = None
    """Set for the runs of one interactive view. Only the latest of those is kept."""


class RunRecord(IoCounters):
    """One pass of a graph over a dataset."""

    id: str
    cluster: str
    kind: Literal["analysis", "warming"] = "analysis"
    subject: Subject | None = None
    state: Literal["running", "done", "failed", "cancelled"]
    started: float
    seconds: float = 0.0
    waited_seconds: float = 0.0
    """The part of `seconds` in which no worker was ready."""
    entries: int = 0
    files: int = 0
    files_done: int = 0
    chunks: int = 0
    """The number of chunks known so far. A large file is split when a worker first opens it."""
    chunks_done: int = 0
    retries: int = 0
    """The number of tasks that were run again after a fault in reaching their origins."""
    skipped: tuple[SkippedFile, ...] = ()
    """Files that the result leaves out."""
    waiting_for: str | None = None
    """What the run waits for when it makes no progress, such as a queue."""
    reuse: Reuse = Reuse()
    loops: Loops = Loops()
    advice: Advice | None = None
    error: str | None = None
    invocations: int = 0
    gb_seconds: float = 0.0
    """`invocations` and `gb_seconds` are sums over the run's tasks on AWS Lambda."""

    @property
    def series(self) -> str | None:
        return self.subject.series if self.subject else None

    @property
    def is_superseded(self) -> bool:
        """Whether a view has given the run up for a newer one, so that nothing is kept of it."""
        return self.state == "cancelled" and self.series is not None

    def with_tasks(self, tasks: Sequence[TaskRecord]) -> Self:
        summed = (*IoCounters.model_fields, "invocations", "gb_seconds")
        sums = {name: getattr(self, name) + sum(map(attrgetter(name), tasks)) for name in summed}
        return self.model_copy(update={"reuse": self.reuse.plus(tasks), "loops": self.loops.plus(tasks), **sums})

    def __repr__(self) -> str:
        skipped = f", {len(self.skipped)} of {self.files} files skipped" if self.skipped else ""
        bill = f"{self.invocations:,} invocations, {self.gb_seconds:,.1f} GB-seconds" if self.invocations else ""
        sources = ", ".join(filter(None, [self.reuse.summary(self.chunks), self.summary(), bill]))
        return f"<Run {self.state}: {self.entries:,} entries in {self.seconds:.1f} s, {sources}{skipped}>"

    __str__ = __repr__


class WorkerSample(Shape):
    """A worker and its runner over the last second. Rates are bytes per second."""

    worker: str
    address: str | None = None
    """The worker's Dask address, or its name on another platform."""
    cache: str | None = None
    """The node and directory of the worker's cache. Workers with the same value form a cache group."""
    time: float
    ready: bool
    """Whether ROOT has started, so that a task would begin at once."""
    cpu: float
    """Cores in use."""
    memory: int
    """Resident bytes."""
    cache_rate: float
    bucket_rate: float = 0.0
    xcache_rate: float = 0.0
    """`bucket_rate` and `xcache_rate` are parts of `cache_rate`."""
    origin_rate: float
    network_rate: float
    """The rate of bytes from origins, and of partial results sent to other workers or the kernel."""
    task: str | None = None
    """A description of the worker's running task, if there is one."""
    task_started: float | None = None
    run: str | None = None
    """The id of that task's run."""
    awaited_server: str | None = None
    """The server that the task has been waiting for, if it has for some seconds."""
    estimated: bool = False
    """Whether the figures are those of the worker's last task, as on a platform that reports only when a task ends."""
