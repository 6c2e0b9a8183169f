"""Asking for a histogram without writing code, and its contents without ROOT."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from hepdeck_model.shape import Shape, UserInput

MAX_BINS = 5000

_Edge = Annotated[float, Field(allow_inf_nan=False, ge=-1e300, le=1e300)]


class Quantity(UserInput):
    """What to histogram. Whatever is left out of the binning is chosen from the values."""

    expression: str = Field(min_length=1, max_length=10_000)
    """A column, or C++ as for Define."""
    filter: str = Field("", max_length=10_000)
    bins: int | None = Field(None, ge=1, le=MAX_BINS)
    low: _Edge | None = None
    high: _Edge | None = None

    @model_validator(mode="after")
    def _range_ascends(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError(f"The range must begin below its end, and {self.low:g} is not below {self.high:g}.")
        return self

    def calls(self) -> tuple[list[tuple[str, tuple[str, ...]]], str]:
        """The transformations of a dataframe that give the values, and the column that then holds them."""
        calls: list[tuple[str, tuple[str, ...]]] = [("Filter", (self.filter,))] if self.filter else []
        if re.fullmatch(r"[A-Za-z_]\w*", self.expression):
            return calls, self.expression
        return [*calls, ("Define", ("plotted_value", self.expression))], "plotted_value"


class Binning(Shape):
    bins: int
    low: float
    high: float


class Histogram(Binning):
    counts: list[float]
    underflow: float
    overflow: float
    """ROOT counts values that are not numbers here too."""
    mean: float | None
    std_dev: float | None
    """With the one before, of the values within the range. null if there is none."""
