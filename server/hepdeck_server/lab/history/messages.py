"""The wire shapes of a comparison of runs."""

from typing import Literal

from pydantic import Field

from hepdeck_model.panels import RunSummary
from hepdeck_model.shape import Shape, UserInput


class ComparisonQuery(UserInput):
    other: str | None = Field(None, max_length=100)
    """The id of the run to compare with. Without it, the one run is described."""


class DiffLine(Shape):
    sign: Literal["-", "+", " "]
    """A minus marks a line of the earlier run, a plus one of the later run, and a space one of both."""
    text: str


class RunChange(Shape):
    name: str
    kind: Literal["added", "removed", "changed", "moved"]
    lines: list[DiffLine] = Field(default_factory=list)


class ChangeSection(Shape):
    title: Literal["Steps", "Code", "Values", "Files", "Versions"]
    changes: list[RunChange]
    """The first of the changes."""
    total: int


class ComparedCurve(Shape):
    edges: list[float]
    contents: list[float | None]
    """The bins without the underflow and the overflow. null is NaN or infinite."""


class ComparedResult(Shape):
    name: str
    differs: bool
    values: list[str | None]
    """For each run, the number or the histogram's sum of weights. null if that run has no such result."""
    axis: str = ""
    curves: list[ComparedCurve | None] = Field(default_factory=list)
    """For a histogram, each run's."""


class ProvenanceSummary(Shape):
    notebook: str
    versions: dict[str, str]
    seeds: list[int]
    steps: list[str]
    """The first of the run's steps."""
    step_count: int
    omissions: list[str]
    """What the run's script leaves out."""
    why_no_script: str | None


class RunComparison(Shape):
    runs: list[RunSummary]
    """One run or two, the earlier first."""
    provenances: list[ProvenanceSummary | None]
    """For each run. null if its provenance was never kept, or is gone."""
    sections: list[ChangeSection]
    """Empty unless there are two runs that both have a provenance."""
    results: list[ComparedResult]


class RunScript(Shape):
    name: str
    """A name for its file."""
    text: str
