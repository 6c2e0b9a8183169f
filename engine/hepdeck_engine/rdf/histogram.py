"""Fills one histogram of a dataframe for the dataset view, and first finds it a range if it has none."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine import binning
from hepdeck_engine.binning import Spread
from hepdeck_engine.rdf.head import Head
from hepdeck_engine.rdf.proxies import Frame
from hepdeck_model.errors import InputError
from hepdeck_model.histograms import Binning, Derivation, Histogram, Quantity
from hepdeck_model.shape import suggestion

_SAMPLE_ENTRIES = 100_000
_TAIL = 0.005
_MOST_OUTSIDE = 0.05
# asinh is a logarithm that takes both signs, so one fixed histogram finds quantiles to 1% at any scale.
_SCALE, _REACH, _SURVEY_BINS = 1e20, 100.0, 20_000

_COLLECTION = re.compile(r"(?:ROOT::(?:VecOps::)?RVec|(?:std::)?(?:vector|array))<\s*([^,]+?)\s*(?:,\s*\d+\s*)?>")
_REAL = re.compile(r"(?i)(?:long )?(?:float|double)(?:\d*_t)?")
_WHOLE = re.compile(r"(?i)(?:std::)?(?:(?:unsigned|signed|u?(?:bool|char|short|int|long|size)\d*(?:_t)?) ?)+")

type _Listener = Callable[[str, Histogram | None], None]


def fill(frame: Frame, asked: Quantity, tell: _Listener) -> tuple[Histogram, Derivation]:
    """`tell` hears of each step as it begins, and of the sum so far after each chunk."""
    ROOT.gROOT.SetBatch(True)
    values = _Values(frame, asked)
    filled = _in_a_fitting_range(frame, values, asked, tell)
    return filled, values.derivation(drops_nan=filled.nan > 0)


def _in_a_fitting_range(frame: Frame, values: "_Values", asked: Quantity, tell: _Listener) -> Histogram:
    if asked.low is not None and asked.high is not None:
        return values.fill(binning.choose(asked, None, is_whole=values.is_whole), tell)

    tell("Choosing a range", None)
    if sampled := _Values(_beginning(frame), asked).spread():
        guess = values.fill(binning.choose(asked, sampled, is_whole=values.is_whole), tell)
        missed = guess.underflow * (asked.low is None) + guess.overflow * (asked.high is None)
        if missed <= _MOST_OUTSIDE * (missed + sum(guess.counts)):
            return guess
    tell("Choosing a range from all entries", None)
    return values.fill(binning.choose(asked, values.spread(), is_whole=values.is_whole), tell)


def _beginning(frame: Frame) -> Frame:
    head = frame.proxied_node
    dataset = replace(head.opened.dataset, sources=head.sources[:1], entry_range=(0, _SAMPLE_ENTRIES))
    return Frame(Head(head.frames, replace(head.opened, dataset=dataset)))


class _Values:
    def __init__(self, frame: Any, asked: Quantity) -> None:
        self._frame = frame
        self._calls: list[tuple[str, tuple[str, ...]]] = []
        text = asked.column or asked.expression
        is_name = bool(re.fullmatch(r"[A-Za-z_]\w*", text))
        is_column = bool(frame.HasColumn(text))
        if not is_column and (is_name or asked.column):
            raise InputError(f"There is no column {text!r}.{suggestion(text, map(str, frame.GetColumnNames()))}")
        if asked.filter:
            self._call("Filter", asked.filter)
        self._column = text if is_name else self._unused("plotted_value")
        if not is_name:
            # As C++, a column's name such as mu-pt would mean something else.
            self._call("Alias" if is_column else "Define", self._column, text)
        kind = str(self._frame.GetColumnType(self._column))
        collection = _COLLECTION.fullmatch(kind)
        self._is_collection = bool(collection)
        element = collection[1] if collection else kind
        self.is_whole = bool(_WHOLE.fullmatch(element))
        if not (self.is_whole or _REAL.fullmatch(element)):
            raise InputError(f"{text} is a {kind}. A histogram takes numbers, or a collection of numbers.")

    def _call(self, name: str, *arguments: str) -> None:
        try:
            self._frame = getattr(self._frame, name)(*arguments)
        except InputError as error:
            raise InputError(_in_words_of_the_form(name, str(error))) from None
        self._calls.append((name, arguments))

    def _unused(self, name: str) -> str:
        while self._frame.HasColumn(name):
            name += "_"
        return name

    def _as_doubles(self) -> str:
        name = self._column
        return f"ROOT::RVecD({name}.begin(), {name}.end())" if self._is_collection else f"ROOT::RVecD(1, {name})"

    def derivation(self, *, drops_nan: bool) -> Derivation:
        """Unless they are dropped, ROOT counts NaNs in the overflow."""
        if not drops_nan:
            return Derivation(calls=self._calls, column=self._column)
        every, numbers = self._unused("with_nan"), self._unused("without_nan")
        more = [("Define", (every, self._as_doubles())), ("Define", (numbers, f"{every}[{every} == {every}]"))]
        return Derivation(calls=[*self._calls, *more], column=numbers)

    def spread(self) -> Spread | None:
        """Of the finite values; None if there is none."""
        doubles = self._frame.Define("hepdeck_all", self._as_doubles())
        finite = doubles.Define("hepdeck_x", "hepdeck_all[abs(hepdeck_all) < 1e280]")
        least, greatest = finite.Min("hepdeck_x"), finite.Max("hepdeck_x")
        scaled = finite.Define("hepdeck_scaled", f"asinh(hepdeck_x * {_SCALE})")
        survey = scaled.Histo1D(("survey", "", _SURVEY_BINS, -_REACH, _REACH), "hepdeck_scaled")
        below = np.cumsum(_cells(survey.GetValue()))
        if not below[-1]:
            return None
        inner = np.sinh(np.linspace(-_REACH, _REACH, _SURVEY_BINS + 1)) / _SCALE
        edges = [-math.inf, *inner.tolist(), math.inf]
        first, last = np.searchsorted(below, [_TAIL * below[-1], (1 - _TAIL) * below[-1]])
        return Spread(least.GetValue(), greatest.GetValue(), (edges[first], edges[last + 1]))

    def fill(self, bins: Binning, tell: _Listener) -> Histogram:
        tell("Filling", None)
        results = [self._frame.Histo1D(("h", "", bins.bins, bins.low, bins.high), self._column)]
        if not self.is_whole:
            doubles = self._frame.Define("hepdeck_all", self._as_doubles())
            nans = doubles.Define("hepdeck_nan", "hepdeck_all[hepdeck_all != hepdeck_all]")
            results.append(nans.Histo1D(("nan", "", 1, 0, 1), "hepdeck_nan"))
        so_far: list[Any] = []

        def show(partial: Any) -> None:
            """After each chunk, this is called once for each result, in the order of their booking."""
            so_far.append(partial)
            if len(so_far) == len(results):
                tell("Filling", _contents(bins, *so_far))
                so_far.clear()

        nodes = [result.proxied_node for result in results]
        nodes[0].get_head().drawables_dict = {node.node_id: [show] for node in nodes}
        return _contents(bins, *(result.GetValue() for result in results))


def _in_words_of_the_form(call: str, error: str) -> str:
    if "does not evaluate to bool" in error:
        return (
            "The filter must be true or false for a whole entry, as n > 0 and Any(pt > 20) are. "
            "To choose among a collection's values, write pt[pt > 20] as the expression."
        )
    part = "filter" if call == "Filter" else "expression"
    return f"The {part} cannot be used: {error.partition(' cannot be booked: ')[2] or error}"


def _cells(histogram: Any) -> list[float]:
    return list(np.frombuffer(histogram.GetArray(), np.float64, histogram.GetNcells()).tolist())


def _contents(bins: Binning, histogram: Any, nans: Any = None) -> Histogram:
    """`nans` is a histogram of the NaNs alone. ROOT has counted them in the overflow of `histogram`."""
    underflow, *counts, overflow = _cells(histogram)
    nan = 0 if nans is None else sum(_cells(nans))
    mean, std_dev = (histogram.GetMean(), histogram.GetStdDev()) if any(counts) else (None, None)
    return Histogram(
        **dict(bins), counts=counts, underflow=underflow, overflow=overflow - nan, nan=nan, mean=mean, std_dev=std_dev
    )
