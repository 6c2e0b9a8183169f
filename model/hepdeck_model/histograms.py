"""A request for a histogram without code, and a histogram's contents without ROOT."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from hepdeck_model.shape import Shape, UserInput

MAX_BINS = 5000

_Edge = Annotated[float, Field(allow_inf_nan=False, ge=-1e300, le=1e300)]


class Quantity(UserInput):
    """What to histogram. Whatever is left out of the binning is chosen from the values."""

    expression: str = Field("", max_length=10_000)
    """The whole name of a column, or else C++ as for Define."""
    column: Annotated[str, StringConstraints(strip_whitespace=False, max_length=10_000)] = ""
    """In place of `expression`: a column's name, which is never read as C++."""
    filter: str = Field("", max_length=10_000)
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


class Derivation(Shape):
    """How the plotted values come from a dataframe."""

    calls: list[tuple[str, tuple[str, ...]]]
    """The name and the arguments of each transformation."""
    column: str
    """The column that then holds the values."""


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
