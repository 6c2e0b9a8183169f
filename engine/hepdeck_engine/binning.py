"""Chooses round bins that show the bulk of some values."""

import math
from dataclasses import dataclass

from hepdeck_model.histograms import Binning, Quantity

_BINS = 100


@dataclass(frozen=True)
class Spread:
    least: float
    greatest: float
    bulk: tuple[float, float]
    """Holds all but the farthest few on each side."""


def choose(asked: Quantity, spread: Spread | None, *, is_whole: bool) -> Binning:
    """Keeps what `asked` gives. `spread` is None where there are no values; `is_whole` tells that they are integers."""
    low, high = _worth_showing(spread, is_whole=is_whole) if spread else (0.0, 0.0)
    if asked.low is not None:
        low, high = asked.low, max(high, asked.low)
    if asked.high is not None:
        low, high = min(low, asked.high), asked.high
    if high - low <= 1e-9 * abs(low):
        margin = 0.0 if is_whole and abs(low) < 1e9 else max(0.1 * abs(low), 0.0 if low else 1.0)
        low, high = low - margin, high + margin
    width = _round_width((high - low) / _BINS, is_whole=is_whole)
    # An integer belongs in the middle of its bin.
    shift = 0.5 if is_whole and width == 1 else 0.0
    first, last = math.floor(low / width + shift), math.floor(high / width + shift) + 1
    is_free = asked.low is None and asked.high is None
    low = _tidy(first * width - shift) if asked.low is None else asked.low
    high = _tidy(last * width - shift) if asked.high is None else asked.high
    if high <= low:
        low -= width
    unasked = max(1, round((high - low) / width)) if is_free or is_whole else _BINS
    return Binning(bins=asked.bins or unasked, low=low, high=high)


def _worth_showing(spread: Spread, *, is_whole: bool) -> tuple[float, float]:
    """A tail is cut off only where it would squeeze the bulk."""
    if is_whole and spread.greatest - spread.least <= _BINS:
        return spread.least, spread.greatest
    low, high = max(spread.bulk[0], spread.least), min(spread.bulk[1], spread.greatest)
    slack = (high - low) / 2
    return (
        spread.least if low - spread.least <= slack else low,
        spread.greatest if spread.greatest - high <= slack else high,
    )


def _round_width(least: float, *, is_whole: bool) -> float:
    least = max(least, 1.0 if is_whole else 1e-300)
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least * (1 - 1e-9))


def _tidy(edge: float) -> float:
    """0.3, where the arithmetic gives 0.30000000000000004."""
    return float(f"{edge:.15g}")
