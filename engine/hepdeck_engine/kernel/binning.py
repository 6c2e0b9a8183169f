"""Chooses round bins that show the bulk of some values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from hepdeck_model.histograms import MAX_BINS, MAX_BINS_2D, Binning, Variable

_BINS = 100
_BINS_2D = 50
# A share of a bin's width. It keeps the greatest value clear of the upper edge, whatever rounding does to either.
_CLEARANCE = 1e-3


@dataclass(frozen=True)
class Spread:
    least: float
    greatest: float
    bulk: tuple[float, float]
    """The range that holds all but the farthest few values on each side."""


def covering(spreads: Iterable[Spread | None]) -> Spread | None:
    """Return a spread that covers those of several samples."""
    if not (found := [each for each in spreads if each]):
        return None
    bulk = min(each.bulk[0] for each in found), max(each.bulk[1] for each in found)
    return Spread(min(each.least for each in found), max(each.greatest for each in found), bulk)


def choose(asked: Variable, spread: Spread | None, *, is_integer: bool, is_2d: bool = False) -> Binning:
    """Return a binning that keeps whatever bins and edges `asked` gives. `spread` is None if there are no values."""
    usual, most = (_BINS_2D, MAX_BINS_2D) if is_2d else (_BINS, MAX_BINS)
    low, high = _worth_showing(spread, is_integer=is_integer) if spread else (0.0, 0.0)
    if asked.low is not None:
        low, high = asked.low, max(high, asked.low)
    if asked.high is not None:
        low, high = min(low, asked.high), asked.high
    if high - low <= 1e-9 * abs(low):
        margin = 0.0 if is_integer and abs(low) < 1e9 else max(0.1 * abs(low), 0.0 if low else 1.0)
        low, high = low - margin * (asked.low is None), high + margin * (asked.high is None)
    width = _round_width((high - low) / usual, is_integer=is_integer)
    if is_integer:
        return _for_integers(asked, low, high, width, most)
    first, last = math.floor(low / width), math.floor(high / width + _CLEARANCE) + 1
    if _rounded(first * width) > low:
        first -= 1
    low = _rounded(first * width) if asked.low is None else asked.low
    high = _rounded(last * width) if asked.high is None else asked.high
    if high <= low:
        low -= width
    is_free = asked.low is None and asked.high is None
    return Binning(bins=asked.bins or (last - first if is_free else usual), low=low, high=high)


def _for_integers(asked: Variable, low: float, high: float, width: float, most: int) -> Binning:
    """Give every bin equally many integers, where `asked` allows it. Otherwise a flat distribution shows spikes."""
    if asked.low is not None and asked.high is not None:
        span = asked.high - asked.low
        count = math.ceil(span)
        fewest = math.ceil(count / width)
        even = next((bins for bins in range(fewest, most + 1) if count % bins == 0), fewest)
        return Binning(bins=asked.bins or even, low=asked.low, high=asked.high)
    if asked.low is None and asked.high is None:
        # A single integer belongs in the middle of its bin.
        low = low - 0.5 if width == 1 else math.floor(low / width) * width
    span = high - low
    if asked.bins and asked.bins <= span + 1:
        width, bins = math.floor(span / asked.bins * (1 + 1e-9)) + 1, asked.bins
    elif asked.high is not None:
        bins = max(1, math.ceil(span / width))
    else:
        bins = math.floor(span / width + _CLEARANCE) + 1
    if asked.high is not None:
        return Binning(bins=asked.bins or bins, low=asked.high - bins * width, high=asked.high)
    return Binning(bins=asked.bins or bins, low=low, high=low + bins * width)


def _worth_showing(spread: Spread, *, is_integer: bool) -> tuple[float, float]:
    """Return the range to show. A tail is left out only where it would squeeze the bulk."""
    if is_integer and spread.greatest - spread.least <= _BINS:
        return spread.least, spread.greatest
    low, high = max(spread.bulk[0], spread.least), min(spread.bulk[1], spread.greatest)
    slack = (high - low) / 2
    return (
        spread.least if low - spread.least <= slack else low,
        spread.greatest if spread.greatest - high <= slack else high,
    )


def _round_width(least: float, *, is_integer: bool) -> float:
    least = max(least, 1.0 if is_integer else 1e-300)
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least * (1 - 1e-9))


def _rounded(edge: float) -> float:
    """Round off floating-point noise: 0.30000000000000004 becomes 0.3."""
    return float(f"{edge:.15g}")
