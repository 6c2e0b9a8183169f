"""What the view of live cuts asks, and what it gets. Each question is complete, so none depends on an earlier one."""

from typing import Annotated, Literal

from pydantic import Field

from hepdeck_model.explore.cut_flow import CutFlow
from hepdeck_model.shape import Shape, UserInput

MAX_EVENTS = 100
MAX_COLUMNS = 20

type Cells = list[float | None]
"""A histogram's underflow, bins and overflow. null stands for a sum that is not finite."""


class Threshold(Shape):
    """A number that an expression compares something with."""

    id: int
    quantity: str
    comparison: str
    """The operator, as if the quantity stood on its left."""
    place: tuple[int, int]
    """The start and stop of the number in the cut's code."""
    start: float
    low: float
    high: float
    step: float
    has_n_minus_one: bool


class Cut(Shape):
    """A filter, or a definition that has thresholds."""

    id: int
    is_filter: bool
    name: str
    """The filter's name, which may be empty, or the column that is defined."""
    code: str
    """The expression as it was booked."""
    thresholds: list[Threshold]
    only_for: list[str]
    """The plots that it affects. Empty if it affects all."""


class CutOutline(Shape):
    """All that stays the same while cuts change."""

    cluster: str
    cuts: list[Cut]
    preamble: str
    """The code that makes the dataframes."""


class CutSettings(Shape):
    values: dict[int, Annotated[float, Field(allow_inf_nan=False)]]
    """The thresholds that have been changed, by id."""
    off: list[int]
    """The filters that are switched off."""


AS_BOOKED = CutSettings(values={}, off=[])


class PlotsQuestion(Shape):
    kind: Literal["plots"]
    settings: CutSettings


class NMinusOneQuestion(Shape):
    kind: Literal["n_minus_one"]
    settings: CutSettings
    cut: int
    threshold: int | None


class EventsQuestion(Shape):
    kind: Literal["events"]
    settings: CutSettings
    plot: int
    bin: int
    """ROOT's number, which is 1 for the first bin."""
    columns: list[str] | None = Field(max_length=MAX_COLUMNS)
    """null asks for the plotted column, its weight, and the event's numbers."""


class CutQuestion(UserInput):
    """A message to whatever holds an exploration."""

    exploration: str
    asked: Annotated[PlotsQuestion | NMinusOneQuestion | EventsQuestion, Field(discriminator="kind")] | None
    """null asks only whether the exploration is still there."""


class CutPlot(Shape):
    name: str
    x_title: str
    edges: list[float]
    contents: Cells
    reference: Cells
    """With the cuts as they were booked. In an N-1 plot, without the cut itself."""
    band: tuple[Cells, Cells] | None = None
    """The least and the greatest contents among the variations."""


class BinEvents(Shape):
    count: int
    """The number of events that have a value in the bin."""
    columns: list[str]
    rows: list[tuple[str, int, list[str]]]
    """The first events: the file, the entry in it, and the columns' values."""
    available: list[str]


class CutResults(Shape):
    plots: list[CutPlot]
    cut_flow: CutFlow
    text: str
    csv: str
    latex: str
    picture: str
    """The plots in SVG, for a saved notebook."""


class CutAnswer(Shape):
    failure: str | None = None
    code: str | None = None
    """What follows the outline's preamble. A question for plots gets it even if their run fails."""
    results: CutResults | None = None
    n_minus_one: list[CutPlot] | None = None
    events: BinEvents | None = None


class CutView(Shape):
    """A view's content, as a notebook stores it."""

    exploration: str
    outline: CutOutline
    settings: CutSettings
    answer: CutAnswer
