"""The live panels' queries, and the panel data that answers them. Its size does not grow with workers or tasks."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from hepdeck_model.records import RunRecord
from hepdeck_model.shape import Shape, UserInput

type Span = Literal["recent", "latest", "minutes", "hour"]
type Measure = Literal["cpu", "memory", "network", "disk", "bucket", "xcache", "origin"]
"""cpu is in cores, memory in bytes, and the others in bytes per second. The last four are the sources of reads."""
type ChartName = Literal["cpu", "network", "cache"]
type BarKind = Literal["cache", "origin", "reused", "other", "merge", "running", "cancelled", "failed"]
"""The kinds "cache" and "origin" say where most of a task's bytes came from. An "other" task read nothing remote."""

_Time = Annotated[float, Field(ge=0, le=1e11)]


class Period(UserInput):
    start: _Time
    stop: _Time

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.stop <= self.start:
            raise ValueError("stop must be after start")
        return self


class ChartQuery(UserInput):
    worker: str | None = None
    """The worker whose lines to draw. null sums over all workers."""
    order: Measure | None = None
    """The measure by which to sort the table of workers, the highest first. null sorts by name."""
    first: int = Field(0, ge=0)
    """The index of the first row to send of the table of workers."""


class PanelQuery(UserInput):
    span: Span | Period = "recent"
    first_lane: int | None = Field(None, ge=0)
    """The index of the first lane to send of the timeline. null asks for no timeline."""
    charts: dict[ChartName, ChartQuery] = Field(default_factory=dict)


class Page(Shape):
    """The position of one page in a longer list."""

    first: int
    size: int
    """The number of items on a full page."""
    total: int


class Bar(NamedTuple):
    """One task, or several that are too close together to draw apart. An array on the wire, which halves its size."""

    start: float
    """Seconds after the period's start."""
    seconds: float
    opening: float
    compiling: float
    merging: float
    """`opening`, `compiling` and `merging` are parts of `seconds`. The rest is reading and computing."""
    look: BarKind
    tasks: int
    serial: int
    """The number by which to ask for the record of the bar's first task. -1 while that task runs."""


class Lane(Shape):
    """One worker's row in the timeline."""

    worker: str
    bars: list[Bar]
    doing: str | None
    """A description of the worker's running task."""


class Timeline(Page):
    lanes: list[Lane]
    done: int
    running: int
    cancelled: int = 0
    failed: int
    """`done`, `running`, `cancelled` and `failed` count the tasks in the period, on all workers."""
    last_failed: int | None
    """The serial of the latest task that failed in the period."""


class WorkerRow(Shape):
    worker: str
    now: dict[Measure, float]


class Chart(Page):
    worker: str | None
    times: list[float]
    """Seconds after the period's start."""
    lines: dict[Measure, list[float | None]]
    """Each measure's highest second around each of `times`. A value is null where no worker sent a sample."""
    sums: dict[Measure, float]
    """Each measure's sum over the period. The sum of a rate is in bytes."""
    now: dict[Measure, float]
    """Each measure's value in the latest samples."""
    rows: list[WorkerRow]


class RunSummary(RunRecord):
    """A run's record, with no more of its skipped files and its error than a panel can show."""

    files_skipped: int

    @classmethod
    def of(cls, run: RunRecord) -> Self:
        shortened = {"skipped": run.skipped[:10], "error": run.error and run.error[:2000]}
        return cls(**dict(run) | shortened, files_skipped=len(run.skipped))


class PanelData(Shape):
    period: Period
    runs: list[RunSummary]
    """The runs in progress, newest first, or else the latest run."""
    timeline: Timeline | None
    charts: dict[ChartName, Chart]
