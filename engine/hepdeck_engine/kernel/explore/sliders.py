"""Chooses a slider's range and step from its threshold alone, so that no run has to come first."""

import math
from typing import NamedTuple

from hepdeck_engine.kernel.explore.comparisons import Comparison

_STEPS = 100
_FEWEST_WHOLE_STEPS = 5


class Slider(NamedTuple):
    low: float
    high: float
    step: float


def slider_for(comparison: Comparison, *, is_integer: bool, axis: tuple[float, float] | None) -> Slider:
    """`is_integer` is of the quantity. `axis` is the range in which that is plotted, if it is."""
    value = comparison.value
    if axis and axis[0] <= value <= axis[1]:
        low, high = axis
    elif value > 0:
        # Above a lower bound, spectra go on for long. A bound below 1 is mostly on a score or a share.
        wide = 4 * value if comparison.operator.startswith(">") else 2 * value
        low, high = 0.0, min(wide, 1.0) if value < 1 else wide
    elif value < 0:
        low, high = 2 * value, -2 * value
    else:
        low, high = (-1.0, 1.0)
    if is_integer:
        low, high = 0 if value == 0 else math.floor(low), max(math.ceil(high), _FEWEST_WHOLE_STEPS)
    exponent = math.floor(math.log10((high - low) / _STEPS) + 0.3)
    exponent = max(exponent, 0) if is_integer else exponent
    step = float(f"1e{exponent}")
    low, high = math.floor(round(low / step, 6)) * step, math.ceil(round(high / step, 6)) * step
    return Slider(round(low, -exponent), round(high, -exponent), step)
