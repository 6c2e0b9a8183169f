"""A request for a histogram without code, and a histogram's contents without ROOT."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from hepdeck_model.shape import Shape, UserInput

MAX_BINS = 5000
MAX_BINS_2D = 200

_Edge = Annotated[float, Field(allow_inf_nan=False, ge=-1e300, le=1e300)]


class Variable(UserInput):
    """The values along one axis. Whatever is left out of the binning is chosen from the values."""

    expression: str = Field("", max_length=10_000)
    """The whole name of a column, or else C++ as for Define."""
    column: Annotated[str, StringConstraints(strip_whitespace=False, max_length=10_000)] = ""
    """In place of `expression`: a column's name, which is never read as C++."""
    bins: int | None = Field(None, ge=1, le=MAX_BINS)
    low: _Edge | None = None
    high: _Edge | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.expression) == bool(self.column):
            raise ValueError("Give either an expression or a column.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"The range must begin below its end, and {self.low:g} is not below {self.high:g}.")
        return self

    @property
    def text(self) -> str:
        return self.column or self.expression


class Quantity(Variable):
    """What to histogram."""

    filter: str = Field("", max_length=10_000)
    weight: str = Field("", max_length=10_000)
    """A column or C++, as `expression` is."""
    y: Variable | None = None
    """The second axis."""

    @model_validator(mode="after")
    def _has_few_cells(self) -> Self:
        if self.y and max(self.bins or 0, self.y.bins or 0) > MAX_BINS_2D:
            raise ValueError(f"In two dimensions, each axis takes up to {MAX_BINS_2D} bins.")
        return self


class Derivation(Shape):
    """How the plotted values come from a dataframe."""

    calls: list[tuple[str, tuple[str, ...]]]
    """The name and the arguments of each transformation."""
    column: str
    """The column that then holds the values."""
    y: str | None = None
    weight: str | None = None

    @property
    def columns(self) -> list[str]:
        """The columns, in the order in which Histo1D and Histo2D take them."""
        return [each for each in (self.column, self.y, self.weight) if each is not None]


class Binning(Shape):
    bins: int
    low: float
    high: float


class Histogram(Binning):
    counts: list[float]
    underflow: float
    overflow: float
    nan: float
    """The number of values that are NaN. They are in no other count."""
    mean: float | None
    """The mean of the values within the range. null if there is no such value."""
    std_dev: float | None
    """The standard deviation of the values within the range. null if there is no such value."""
    variances: list[float] | None = None
    """With weights, which the counts then sum: their squares' sums in the underflow, the bins and the overflow."""


class Histogram2D(Shape):
    x: Binning
    y: Binning
    values: list[float]
    """Row after row of y, each with its underflow and overflow, as ROOT numbers them. NaNs are in the overflows."""
    variances: list[float] | None
    """With weights: the sums of their squares."""


class Titles(Shape):
    """Plain text, never markup."""

    x: str
    y: str = ""
    """Empty in one dimension."""
    above: str = ""
    """The filter and the weight."""
