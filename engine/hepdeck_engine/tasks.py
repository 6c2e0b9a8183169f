"""What travels from the kernel to a runner, and back. Nothing here needs ROOT to be unpickled."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from hepdeck_cache.file_state import FileState
from hepdeck_engine.alignment import Alignment
from hepdeck_engine.cpp.summary import Variable
from hepdeck_engine.dataset import File, Source
from hepdeck_engine.expressions import Expression
from hepdeck_model.text.urls import redact

TRANSFORMATIONS = frozenset(
    [
        "Alias",
        "DefaultValueFor",
        "Define",
        "DefinePerSample",
        "Filter",
        "FilterAvailable",
        "FilterMissing",
        "Redefine",
        "Vary",
    ]
)


@dataclass(frozen=True)
class UserCode:
    """All that the user has asked ROOT to distribute. Files travel by content, under their base names."""

    declarations: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    files: tuple[tuple[str, bytes], ...] = ()
    """The headers and libraries too."""
    initialize: bytes | None = None
    kernel: str | None = None
    """Set when there is any code. It may include or load files that we never see, and a user who edits one of those
    restarts the kernel: runners must then start afresh as well."""
    initializations: int = 0
    """Counts the kernel's calls of initialize. The same function may read a file that has changed."""
    checked: tuple[tuple[str, str], ...] = ()
    """Texts that the initialization declares, each with its form that checks subscripts."""
    declared: int = 0
    """The checksum of what the initialization declared on the worker that was asked."""
    state: str = ""
    """Changes with what else a runner takes in only once: headers on its disk, and what fills a static."""

    @cached_property
    def digest(self) -> str:
        # Not of a pickle, which differs with the sharing of its strings.
        files = tuple((name, hashlib.sha256(content).digest()) for name, content in self.files)
        return hashlib.sha256(repr(replace(self, files=files)).encode()).hexdigest()


@dataclass(frozen=True)
class GlobalValue:
    variable: Variable
    value: bytes
    """For a generator, what has been drawn from the kernel's to seed it with."""
    is_filled: bool = False
    """Whether the user's code fills it at its first call."""


@dataclass(frozen=True)
class Step:
    """One call on a dataframe, such as Filter or Histo1D."""

    id: int
    parent: int
    name: str
    arguments: bytes
    """Pickled (args, kwargs), which may hold ROOT objects."""
    wanted: bool = False
    """Whether it is an action whose result goes back."""
    expression: Expression | None = None
    is_named_filter: bool = False
    default_sumw2: bool = False
    """TH1's global setting when it was booked."""


@dataclass(frozen=True)
class Key:
    """Names something that is computed from a chunk, whichever chunk that is."""

    digest: str
    per_sample: bool = False
    """Whether it also depends on the chunk's URL and sample."""


@dataclass(frozen=True)
class Reusable:
    """Numbers are the ids of steps. A cut is a filter at which a skim can be made, or the head."""

    results: Mapping[int, Key]
    inputs: frozenset[str]
    """The names that were taken for columns of the dataset. In a file that lacks one, it could mean anything."""
    cut_keys: Mapping[int, Key]
    cuts_above: Mapping[int, tuple[int, ...]]
    """For each wanted action, the cuts on whose skims it gives the same result."""
    cuts_to_write: tuple[int, ...]
    """Outermost first."""
    names: Mapping[int, frozenset[str]]
    """All that a step mentions, among which are the columns that it reads."""


@dataclass(frozen=True)
class Graph:
    steps: tuple[Step, ...]
    """Parents come first; the dataset is step 0."""
    is_ntuple: bool = False
    default_columns: tuple[str, ...] = ()
    numbers_entries: bool = False
    """Whether it reads rdfentry_."""
    stat_overflows: bool = False
    """TH1's global setting when the run began."""
    globals: tuple[GlobalValue, ...] = ()
    seed: int = 0
    """Drawn from the kernel's gRandom."""
    reusable: Reusable | None = None

    @property
    def wanted(self) -> list[int]:
        return [step.id for step in self.steps if step.wanted]

    def only(self, wanted: Collection[int]) -> "Graph":
        """The part that these actions need."""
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
    """Of the kernel's software."""
    sources: tuple[int, ...] = ()
    """How many each graph's dataset has."""

    def without_code(self) -> "Plan":
        """For a runner that has the code already: its files may be large."""
        return replace(self, code=UserCode())


@dataclass(frozen=True)
class ChunkTask:
    graph: int
    position: int
    """Of the source in its dataset."""
    source: Source
    min_parts: int = 1
    alignment: Alignment = field(default_factory=Alignment)
    """Known only where the graph or the dataset needs it."""
    entry_range: tuple[int, int] | None = None
    """The dataset's."""
    part: int = 0
    parts: int | None = None
    """None leaves the number to the runner, which sees the file."""
    halves: str = ""
    """Narrows a chunk that takes too long: "01" is the second half of its first half."""
    reads_nothing: bool = False
    """For the results of a dataset without entries."""
    state: FileState | None = None
    """Of its file, as a check has found it. Nothing is reused or kept without it."""
    attempt: int = 0

    def halved(self) -> tuple["ChunkTask", "ChunkTask"]:
        """They keep its id. Nothing is stored of them, since a store knows whole chunks only."""
        return replace(self, halves=f"{self.halves}0", state=None), replace(self, halves=f"{self.halves}1", state=None)

    @property
    def id(self) -> str:
        return f"chunk-{self.graph}.{self.position}.{self.part}{'-empty' if self.reads_nothing else ''}"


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
    """Asks about many files at once, since that is all waiting. Its result is their pickled states."""

    graph: int
    position: int
    urls: tuple[str, ...]
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"check-{self.graph}.{self.position}"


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
    """Its result is the pickled list of the C++ texts that the user's initialization declares."""

    graph: int = 0
    attempt: int = 0
    id: str = "initialize"


type Task = ChunkTask | CountTask | CheckTask | MergeTask | InitializeTask


@dataclass(frozen=True)
class Outcome:
    partial: bytes = b""
    """A pickled list with the pickled partial result of each wanted step; empty if no entry went into them."""
    start: int = 0
    stop: int = 0
    entries: int = 0
    parts: int = 1
    file_id: str | None = None
    compile_seconds: float = 0.0
    open_seconds: float = 0.0
    error: str | None = None
    fault: Literal["origin", "file"] | None = None
    reused: Literal["results", "skim"] | None = None
    wrote_skim: bool = False
    reuse_note: str | None = None
    may_blame_skim: bool = False
    """Whether the error came while a skim was read or written."""


def kind_of(task: Task) -> Literal["chunk", "count", "check", "merge"]:
    match task:
        case ChunkTask():
            return "chunk"
        case CountTask():
            return "count"
        case CheckTask() | InitializeTask():
            return "check"
        case MergeTask():
            return "merge"


def url_of(task: Task) -> str | None:
    """The task's file, fit to be shown."""
    if isinstance(task, MergeTask | CheckTask | InitializeTask) or not isinstance(task.source, File):
        return None
    return redact(task.source.url)


def describe(task: Task) -> str:
    if isinstance(task, MergeTask):
        return "merging results"
    if isinstance(task, CheckTask):
        return "checking files"
    if isinstance(task, InitializeTask):
        return "initializing a worker"
    where = url_of(task) or "the empty source"
    if isinstance(task, ChunkTask) and (task.parts or 1) > 1:
        return f"{where} (part {task.part + 1} of {task.parts})"
    return where
