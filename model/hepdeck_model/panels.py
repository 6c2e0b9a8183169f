"""What the live panels ask of a cluster, and get. A picture's size does not grow with the workers or the tasks."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from hepdeck_model.records import RunRecord
from hepdeck_model.shape import Shape, UserInput

type Span = Literal["recent", "latest", "minutes", "hour"]
type Measure = Literal["cpu", "memory", "network", "disk", "bucket", "xcache", "origin"]
"""Cores, bytes, and then bytes per second. The last four are where reads came from."""
type ChartName = Literal["cpu", "network", "cache"]
type BarKind = Literal["cache", "origin", "reused", "other", "merge", "running", "failed"]
"""The first two say where most of a task's bytes came from. Other read nothing remote."""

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
    """Whose lines to draw. null sums over all."""
    order: Measure | None = None
    """Workers with the most of this come first in the table. null goes by name."""
    first: int = Field(0, ge=0)
    """The table's first row."""


class PanelQuery(UserInput):
    span: Span | Period = "recent"
    first_lane: int | None = Field(None, ge=0)
    """null asks for no timeline."""
    charts: dict[ChartName, ChartQuery] = Field(default_factory=dict)


class Page(Shape):
    """Which part of a list is given."""

    first: int
    size: int
    """Of a full page."""
    total: int


class Bar(NamedTuple):
    """One task, or several that are too close together to draw apart. An array on the wire, which halves its size."""

    start: float
    """Seconds after the period's start."""
    seconds: float
    opening: float
    compiling: float
    merging: float
    """With the two before, parts of seconds. The rest is reading and computing."""
    look: BarKind
    tasks: int
    serial: int
    """The number by which to ask for the first task's record. -1 while it runs."""


class Lane(Shape):
    worker: str
    bars: list[Bar]
    doing: str | None
    """What its running task is."""


class Timeline(Page):
    lanes: list[Lane]
    done: int
    running: int
    failed: int
    """With the two before, tasks in the period, on all workers."""
    last_failed: int | None
    """The serial of the latest of those that failed."""


class WorkerRow(Shape):
    worker: str
    now: dict[Measure, float]


class Chart(Page):
    worker: str | None
    times: list[float]
    """Seconds after the period's start."""
    lines: dict[Measure, list[float | None]]
    """null where no worker was heard."""
    sums: dict[Measure, float]
    """Over the period. That of a rate is in bytes."""
    now: dict[Measure, float]
    """From the latest samples."""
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
    """Those in progress, or else the latest. Newest first."""
    timeline: Timeline | None
    charts: dict[ChartName, Chart]
