"""Fills one histogram of a dataframe for the dataset view, and first finds it a range if it has none."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.kernel import binning
from hepdeck_engine.kernel.binning import Spread
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_model.errors import InputError
from hepdeck_model.histograms import Binning, Derivation, Histogram, Quantity
from hepdeck_model.shape import suggestion

_SAMPLE_ENTRIES = 100_000
_TAIL = 0.005
_MAX_SHARE_OUTSIDE = 0.05
# Bins that grow by 1% from 1e-20 to 1e20, and tenfold beyond, so one fixed histogram finds quantiles at any scale.
_POSITIVE_EDGES = np.concatenate([np.geomspace(1e-20, 1e20, 9300), np.geomspace(1e21, 1e280, 260)])
_SURVEY_EDGES = np.concatenate([-_POSITIVE_EDGES[::-1], [0], _POSITIVE_EDGES])

_COLLECTION = re.compile(r"(?:ROOT::(?:VecOps::)?RVec|(?:std::)?(?:vector|array))<\s*([^,]+?)\s*(?:,\s*\d+\s*)?>")
_REAL = re.compile(r"(?i)(?:long )?(?:float|double)(?:\d*_t)?")
_INTEGER = re.compile(r"(?i)(?:std::)?(?:(?:unsigned|signed|u?(?:bool|char|short|int|long|size)\d*(?:_t)?) ?)+")

type _Listener = Callable[[str, Histogram | None], None]


def fill(frame: Frame, asked: Quantity, notify: _Listener) -> tuple[Histogram, Derivation]:
    """Fill the histogram. `notify` is called as each step begins, and with the running sum after each chunk."""
    ROOT.gROOT.SetBatch(True)
    values = _Values(frame, asked)
    return _in_a_fitting_range(frame, values, asked, notify), values.derivation


def _in_a_fitting_range(frame: Frame, values: "_Values", asked: Quantity, notify: _Listener) -> Histogram:
    if asked.low is not None and asked.high is not None:
        return values.fill(binning.choose(asked, None, is_integer=values.is_integer), notify)

    notify("Choosing a range", None)
    if sampled := _Values(_beginning(frame), asked).spread():
        guess = values.fill(binning.choose(asked, sampled, is_integer=values.is_integer), notify)
        missed = guess.underflow * (asked.low is None) + guess.overflow * (asked.high is None)
        if missed <= _MAX_SHARE_OUTSIDE * (missed + sum(guess.counts)):
            return guess
    notify("Choosing a range from all entries", None)
    return values.fill(binning.choose(asked, values.spread(), is_integer=values.is_integer), notify)


def _beginning(frame: Frame) -> Frame:
    head = frame._headnode
    dataset = replace(head.opened.dataset, sources=head.sources[:1], entry_range=(0, _SAMPLE_ENTRIES))
    return Frame(HeadNode(head.frames, replace(head.opened, dataset=dataset)))


class _Values:
    """The values to plot.

    Their column is given to actions only. In an expression, even under an alias, ROOT misreads a name such as 2*pt.
    """

    def __init__(self, frame: Any, asked: Quantity) -> None:
        self.derivation = _derive(frame, asked)
        for name, arguments in self.derivation.calls:
            try:
                frame = getattr(frame, name)(*arguments)
            except InputError as error:
                raise InputError(_form_error(name, str(error))) from None
        self._frame, self._column = frame, self.derivation.column
        kind = str(frame.GetColumnType(self._column))
        collection = _COLLECTION.fullmatch(kind)
        element = collection[1] if collection else kind
        self.is_integer = bool(_INTEGER.fullmatch(element))
        if not (self.is_integer or _REAL.fullmatch(element)):
            raise InputError(f"{asked.text} is a {kind}. A histogram takes numbers, or a collection of numbers.")

    def spread(self) -> Spread | None:
        """Return the spread of the finite values, or None if there is none."""
        least, greatest = self._frame.Min(self._column), self._frame.Max(self._column)
        survey = self._frame.Histo1D(("survey", "", len(_SURVEY_EDGES) - 1, _SURVEY_EDGES), self._column)
        underflow, *counts, overflow = _cells(survey.GetValue())
        below = np.cumsum(counts)
        if not below[-1]:
            return None

        def edges_around(first_rank: float, last_rank: float) -> tuple[float, float]:
            first, last = np.searchsorted(below, [first_rank, last_rank])
            return float(_SURVEY_EDGES[first]), float(_SURVEY_EDGES[last + 1])

        # Infinities and NaNs spoil Min and Max.
        low, high = edges_around(1, below[-1]) if underflow or overflow else (least.GetValue(), greatest.GetValue())
        return Spread(low, high, bulk=edges_around(_TAIL * below[-1], (1 - _TAIL) * below[-1]))

    def fill(self, bins: Binning, notify: _Listener) -> Histogram:
        notify("Filling", None)
        results = [self._frame.Histo1D(("h", "", bins.bins, bins.low, bins.high), self._column)]
        if not self.is_integer:
            # A profile with limits on y skips NaNs, so its entries are all the other values.
            results.append(self._frame.Profile1D(("p", "", 1, 0, 1, -math.inf, math.inf), self._column, self._column))
        so_far: list[Any] = []

        def show(partial: Any) -> None:
            """After each chunk, this is called once for each result, in the order of their booking."""
            so_far.append(partial)
            if len(so_far) == len(results):
                notify("Filling", _contents(bins, *so_far))
                so_far.clear()

        nodes = [result.proxied_node for result in results]
        nodes[0].get_head().drawables_dict = {node.node_id: [show] for node in nodes}
        return _contents(bins, *(result.GetValue() for result in results))


def _derive(frame: Any, asked: Quantity) -> Derivation:
    calls: list[tuple[str, tuple[str, ...]]] = [("Filter", (asked.filter,))] if asked.filter else []
    if frame.HasColumn(asked.text):
        return Derivation(calls=calls, column=asked.text)
    if asked.column or re.fullmatch(r"[A-Za-z_]\w*", asked.text):
        near = suggestion(asked.text, map(str, frame.GetColumnNames()))
        raise InputError(f"There is no column {asked.text!r}.{near}")
    column = "plotted_value"
    while frame.HasColumn(column):
        column += "_"
    return Derivation(calls=[*calls, ("Define", (column, asked.expression))], column=column)


def _form_error(call: str, error: str) -> str:
    if "does not evaluate to bool" in error:
        return (
            "The filter must be true or false for a whole entry, as n > 0 and Any(pt > 20) are. "
            "To choose among a collection's values, write pt[pt > 20] as the expression."
        )
    part = "filter" if call == "Filter" else "expression"
    return f"The {part} cannot be used: {error.partition(' cannot be booked: ')[2] or error}"


def _cells(histogram: Any) -> list[float]:
    return list(np.frombuffer(histogram.GetArray(), np.float64, histogram.GetNcells()).tolist())


def _contents(bins: Binning, histogram: Any, numbers: Any = None) -> Histogram:
    """The entries of `numbers` are the values other than NaN. ROOT has put the NaNs into the histogram's overflow."""
    underflow, *counts, overflow = _cells(histogram)
    nan = 0 if numbers is None else underflow + sum(counts) + overflow - numbers.GetEntries()
    mean, std_dev = (histogram.GetMean(), histogram.GetStdDev()) if any(counts) else (None, None)
    return Histogram(
        **dict(bins), counts=counts, underflow=underflow, overflow=overflow - nan, nan=nan, mean=mean, std_dev=std_dev
    )
