"""The plans, tasks and outcomes that pass between the kernel and a runner. None needs ROOT to be unpickled."""

import hashlib
import zlib
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reading.refetch import Corruption
from hepdeck_engine.alignment import Alignment
from hepdeck_engine.dataset import File, Source
from hepdeck_engine.definitions import Definition
from hepdeck_engine.expressions import Expression
from hepdeck_engine.loop.plan import LoopPlan
from hepdeck_engine.own_modules import OwnModule
from hepdeck_engine.reuse_key import ReuseKey
from hepdeck_engine.variables import Variable
from hepdeck_model.records import TaskRecord
from hepdeck_model.text.urls import redact

TRANSFORMATIONS = frozenset(
    [
        "Alias",
        "Apply",
        "DefaultValueFor",
        "Define",
        "DefinePerSample",
        "Filter",
        "FilterAvailable",
        "FilterMissing",
        "Range",
        "Redefine",
        "Vary",
    ]
)
"""Apply calls a C++ function of the user's that takes a dataframe and returns one."""


@dataclass(frozen=True)
class UserCode:
    """All that the user has asked ROOT to distribute. Files travel by content."""

    headers: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    files: tuple[tuple[str, bytes], ...] = ()
    """The content of every distributed file, the headers and libraries included, under its base name.

    The files of the user's own Python modules are under paths in `own_modules.FOLDER`.
    """
    initialize: bytes | None = None
    """The pickled list of the functions to call."""
    modules: tuple[OwnModule, ...] = ()
    """The user's own Python modules that `initialize` needs."""
    kernel: str | None = None
    """An id of the kernel, set when there is any code.

    The code may include or load files that we never see, and a user who edits one of those restarts the kernel: runners
    must then start afresh as well.
    """
    initializations: int = 0
    """Counts the kernel's calls of initialize, since the same function may read a file that has changed."""
    checked: tuple[tuple[str, str], ...] = ()
    """Texts that the initialization declares, each with its form that checks subscripts."""
    declared: int = 0
    """The checksum of what the initialization declared on the worker that was asked."""
    state: str = ""
    """Changes with the other things that a runner loads only once: headers on its disk, and what fills a static."""

    @cached_property
    def digest(self) -> str:
        # This hashes the repr, since a pickle differs with the sharing of its strings. The digest goes into reuse keys,
        # so renaming this class or a field changes those.
        files = tuple((name, hashlib.sha256(content).digest()) for name, content in self.files)
        return hashlib.sha256(repr(replace(self, files=files)).encode()).hexdigest()


def declarations_checksum(texts: Sequence[str]) -> int:
    """Return `UserCode.declared` for the C++ texts that an initialization has declared."""
    return zlib.crc32("\0".join(texts).encode())


@dataclass(frozen=True)
class GlobalValue:
    variable: Variable
    value: bytes
    """The global's bytes. For a generator, numbers drawn from the kernel's generator, to seed the runner's with."""
    is_filled: bool = False
    """Whether the user's code fills the global at its first call."""


@dataclass(frozen=True)
class Step:
    """One call on a dataframe, such as Filter or Histo1D."""

    id: int
    parent: int
    name: str
    arguments: bytes
    """Pickled (args, kwargs), which may hold ROOT objects."""
    wanted: bool = False
    """Whether the step is an action whose result goes back to the kernel."""
    expression: Expression | None = None
    is_named_filter: bool = False
    default_sumw2: bool = False
    """TH1's global setting when the step was booked."""
    column_type: str = ""
    """The type of the column that the step defines."""


@dataclass(frozen=True)
class Graph:
    steps: tuple[Step, ...]
    """Parents come first; the dataset is step 0."""
    is_ntuple: bool = False
    default_columns: tuple[str, ...] = ()
    numbers_entries: bool = False
    """Whether the graph reads rdfentry_."""
    stat_overflows: bool = False
    """TH1's global setting when the run began."""
    globals: tuple[GlobalValue, ...] = ()
    seed: int = 0
    """A seed for the runners' generators, drawn from the kernel's gRandom."""
    loop: LoopPlan | None = None
    result_keys: Mapping[int, ReuseKey] | None = None
    """By the ids of the wanted steps that have one. None if the graph takes nothing from the reuse store."""
    has_large_histograms: bool = False
    shares_columns: bool = False
    """Whether columns are taken from, and left in, the store of the user's group, if there is one."""
    resume_key: str | None = None
    """For a graph with a Snapshot: equal for two graphs whose chunks give the same results. None if that is unknown."""

    @property
    def wanted(self) -> list[int]:
        return [step.id for step in self.steps if step.wanted]

    @property
    def has_snapshot(self) -> bool:
        return any(step.wanted and step.name == "Snapshot" for step in self.steps)

    @property
    def merges_in_kernel(self) -> bool:
        """Whether its partial results may be too large for a worker to merge."""
        takes_columns = any(step.wanted and step.name in ("Snapshot", "AsNumpy", "Take") for step in self.steps)
        return takes_columns or self.has_large_histograms

    def only(self, wanted: Collection[int]) -> "Graph":
        """Return the part of the graph that these actions need."""
        needed = set(wanted)
        if any(step.name == "Report" and step.id in needed for step in self.steps):
            needed.update(step.id for step in self.steps if step.is_named_filter)  # of all branches
        for step in reversed(self.steps):
            if step.id in needed:
                needed.add(step.parent)
        steps = (replace(step, wanted=step.id in wanted) for step in self.steps if step.id in needed)
        return replace(self, steps=tuple(steps))


@dataclass(frozen=True)
class Plan:
    """What the tasks of one run share."""

    run: str
    graphs: tuple[Graph, ...]
    code: UserCode
    versions: dict[str, str] = field(default_factory=dict)
    """The versions of the kernel's software."""
    sources: tuple[int, ...] = ()
    """The number of sources in each graph's dataset."""
    definitions: tuple[Definition, ...] = ()
    macros: str = ""
    """The directives for the macros in the graphs' expressions."""
    takes_deliveries: bool = False
    """Whether the kernel keeps each result that comes to it with its task's record."""

    def without_code(self, defined: Container[Definition]) -> "Plan":
        """Return the plan for a runner that has the code and some definitions already, since files may be large."""
        new = tuple(each for each in self.definitions if each not in defined)
        return replace(self, code=UserCode(), definitions=new)


@dataclass(frozen=True)
class ChunkTask:
    graph: int
    position: int
    """The position of the source in its dataset."""
    source: Source
    min_parts: int = 1
    alignment: Alignment = field(default_factory=Alignment)
    """The file's place in the dataset. It is known only where the graph or the dataset needs it."""
    entry_range: tuple[int, int] | None = None
    """The dataset's entry range."""
    needed: tuple[int, int] | None = None
    """The dataset's entries that can reach a result. A chunk without any of them is not read."""
    part: int = 0
    parts: int | None = None
    """The file's number of chunks. None leaves that to the runner, which sees the file."""
    halves: str = ""
    """Narrows a chunk that takes too long: "01" is the second half of its first half."""
    reads_nothing: bool = False
    """Whether the loop rejects every entry, to make the results of a dataset without entries."""
    state: FileState | None = None
    """The file's state, as a check has found it. Nothing is reused or stored without it."""
    friend_states: tuple[FileState, ...] = ()
    """The same for the friends' files in `alignment`."""
    why_plain: str | None = None
    """If set, RDataFrame's own loop reads the file, for this reason."""
    attempt: int = 0

    def needs(self, start: int, stop: int) -> bool:
        """Whether any of these entries of the file can reach a result."""
        offset = self.alignment.offset
        return not self.needed or (self.needed[0] < offset + stop and offset + start < self.needed[1])

    def halved(self) -> tuple["ChunkTask", "ChunkTask"]:
        """Return the chunk's halves, which keep its id. Nothing is stored of them: a store knows whole chunks only."""
        return replace(self, halves=f"{self.halves}0", state=None), replace(self, halves=f"{self.halves}1", state=None)

    @cached_property
    def id(self) -> str:
        return f"chunk-{self.graph}.{self.position}.{self.part}{'-empty' if self.reads_nothing else ''}"


@dataclass(frozen=True)
class BatchTask:
    """Serves as many of its chunks as it can from the reuse store, within a short time. It never opens a file.

    Its result holds its own record, and its outcome.
    """

    graph: int
    number: int
    chunks: tuple[ChunkTask, ...]
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"batch-{self.graph}.{self.number}"


@dataclass(frozen=True)
class CountTask:
    graph: int
    position: int
    source: File
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"count-{self.graph}.{self.position}"


@dataclass(frozen=True)
class CheckTask:
    """Checks many files at once, since a check only waits for the origin. Its result is their pickled states.

    With `chunks`, it is a batch too, and its result is a batch's.
    """

    graph: int
    position: int
    files: tuple[File, ...]
    tolerates_outage: bool = False
    """Whether a file whose origin fails just gets no state, since it may be skipped."""
    chunks: tuple[ChunkTask, ...] = ()
    """First chunks with their files' last known states, to serve while the origins answer. Only those count whose state
    the check finds again."""
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"check-{self.graph}.{self.position}"


@dataclass(frozen=True)
class OpenTask:
    """Fetches the metadata of checked files into the cache, while the chunks before theirs run. It has no result."""

    graph: int
    number: int
    files: tuple[tuple[File, FileState], ...]
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"open-{self.graph}.{self.number}"


@dataclass(frozen=True)
class MergeTask:
    graph: int
    number: int
    inputs: tuple[str, ...]
    """Ids of finished tasks, in dataset order."""
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"merge-{self.graph}.{self.number}"


@dataclass(frozen=True)
class InitializeTask:
    """Runs the user's initialization. Its result is the pickled list of the C++ texts that this declares."""

    graph: int = 0
    attempt: int = 0
    id: str = "initialize"


type Task = ChunkTask | BatchTask | CountTask | CheckTask | OpenTask | MergeTask | InitializeTask


@dataclass(frozen=True)
class Outcome:
    partial: bytes = b""
    """The partial result of each wanted step, as `packing` joins them; empty if no entry went into them."""
    start: int = 0
    stop: int = 0
    entries: int = 0
    parts: int = 1
    file_id: str | None = None
    file_version: str | None = None
    compile_seconds: float = 0.0
    open_seconds: float = 0.0
    error: str | None = None
    fault: Literal["origin", "file"] | None = None
    reused: Literal["results", "skim"] | None = None
    wrote_skim: bool = False
    reuse_note: str | None = None
    loop: Literal["generated", "rdataframe"] | None = None
    loop_note: str | None = None
    compiled: tuple[str, ...] = ()
    """The names of the generated loops that the runner has had to compile."""
    may_pass_plainly: bool = False
    """Whether the error may be one of the generated loop or of a stored column."""
    corruption: Corruption | None = None
    batched: "tuple[Outcome | None, ...]" = ()
    """For each chunk that a batch has come to, its outcome, or None if it needs a task of its own."""


_RECORDED = frozenset(TaskRecord.model_fields) - {"batched"}
_REDACTED = ("reuse_note", "loop_note", "error")


def chunks_in(task: Task) -> tuple[ChunkTask, ...]:
    """Return the chunks that a task carries as a batch."""
    return task.chunks if isinstance(task, BatchTask | CheckTask) else ()


def kind_of(task: Task) -> Literal["chunk", "count", "check", "merge"]:
    match task:
        case ChunkTask() | BatchTask():
            return "chunk"
        case CountTask():
            return "count"
        case CheckTask() | OpenTask() | InitializeTask():
            return "check"
        case MergeTask():
            return "merge"


def record_of(task: Task, outcome: Outcome, circumstances: Mapping[str, object]) -> TaskRecord:
    """`circumstances` are the fields that neither the task nor its outcome has."""
    told = {name: value for name, value in vars(outcome).items() if value and name in _RECORDED}
    told |= {name: redact(told[name]) for name in _REDACTED if name in told}
    return TaskRecord.model_validate(
        {**told, "id": task.id, "kind": kind_of(task), "url": url_of(task), **circumstances}
    )


def url_of(task: Task) -> str | None:
    """Return the URL of the task's file, redacted for display."""
    if not isinstance(task, ChunkTask | CountTask) or not isinstance(task.source, File):
        return None
    return redact(task.source.url)


def describe(task: Task) -> str:
    if isinstance(task, MergeTask):
        return "merging results"
    if isinstance(task, CheckTask):
        return "checking files, and serving their chunks from the reuse store" if task.chunks else "checking files"
    if isinstance(task, OpenTask):
        return f"opening {len(task.files)} files ahead"
    if isinstance(task, BatchTask):
        return f"{len(task.chunks)} chunks from the reuse store"
    if isinstance(task, InitializeTask):
        return "initializing a worker"
    where = url_of(task) or "the empty source"
    if isinstance(task, ChunkTask) and (task.parts or 1) > 1:
        return f"{where} (part {task.part + 1} of {task.parts})"
    return where
