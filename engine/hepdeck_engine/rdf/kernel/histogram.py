"""Fills the dataset view's histogram or stack, and first finds it a range if it has none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.kernel import binning
from hepdeck_engine.plots.sample import Sample
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.samples import filling
from hepdeck_engine.rdf.kernel.samples.columns import Columns
from hepdeck_engine.rdf.kernel.samples.filling import cells, naming, variances
from hepdeck_engine.rdf.kernel.samples.survey import Survey, beginning
from hepdeck_model.errors import RunCancelledError, RunError
from hepdeck_model.histograms import Binning, Derivation, Histogram, Histogram2D, Quantity, Variable
from hepdeck_model.stacks import Stack

_MAX_SHARE_OUTSIDE = 0.05

type _Listener = Callable[[str, Histogram | Histogram2D | None], None]


def fill(frame: Frame, asked: Quantity, notify: _Listener) -> tuple[Histogram | Histogram2D, Derivation]:
    """Fill the histogram. `notify` is called as each step begins, and with the running sum after each chunk."""
    ROOT.gROOT.SetBatch(True)
    values = _Values(frame, asked)
    filled, _ = _in_a_fitting_range([values], asked, lambda axes: values.fill(axes, notify), notify)
    return filled, values.derivation


def fill_stack(
    samples: Sequence[Sample], data: Sequence[Frame], luminosity: float, asked: Quantity, notify: _Listener
) -> tuple[Stack, Binning]:
    """Filter the samples and the data as `asked` says, and stack them. No part of a run has a normalisation to show."""
    unweighted, values = asked.model_copy(update={"weight": ""}), []
    for name, frame in [*((each.name, each.events) for each in samples), *((filling.DATA, each) for each in data)]:
        with naming(name):
            values.append(_Values(frame, unweighted))
    filtered = [replace(sample, events=own.filtered) for sample, own in zip(samples, values, strict=False)]
    observed = [own.filtered for own in values[len(samples) :]]

    def stacked(axes: list[Binning]) -> Stack:
        return filling.fill(filtered, observed, [filling.Axis(asked.text, axes[0])], luminosity, asked.weight)[0]

    stack, (bins,) = _in_a_fitting_range(values, unweighted, stacked, notify)
    return stack, bins


def _in_a_fitting_range[Plot: Histogram | Histogram2D | Stack](
    values: list["_Values"], asked: Quantity, fill_with: Callable[[list[Binning]], Plot], notify: _Listener
) -> tuple[Plot, list[Binning]]:
    variables: list[Variable] = [asked, asked.y] if asked.y else [asked]

    def filled(spreads: Sequence[binning.Spread | None]) -> tuple[Plot, list[Binning]]:
        axes = [
            binning.choose(variable, spread, is_integer=all(own.is_integer[at] for own in values), is_2d=bool(asked.y))
            for at, (variable, spread) in enumerate(zip(variables, spreads, strict=True))
        ]
        notify("Filling", None)
        return fill_with(axes), axes

    if all(each.low is not None and each.high is not None for each in variables):
        return filled([None] * len(variables))

    notify("Choosing a range", None)
    if all(sampled := _first_spreads(values, asked)):
        guess = filled(sampled)
        if all(map(_fits, variables, _projections(guess[0]))):
            return guess
    notify("Choosing a range from all entries", None)
    return filled(_spreads(values))


def _first_spreads(values: list["_Values"], asked: Quantity) -> list[binning.Spread | None]:
    try:
        return _spreads([_Values(beginning(own.filtered), asked) for own in values])
    except RunError as error:
        may_skip = any(own.filtered._headnode.opened.dataset.skipped_faults for own in values)
        if isinstance(error, RunCancelledError) or not may_skip:
            raise
        return [None]


def _spreads(values: list["_Values"]) -> list[binning.Spread | None]:
    """Return the spread along each axis."""
    surveys = [own.surveys() for own in values]
    ROOT.RDF.RunGraphs([survey.result for own in surveys for survey in own])
    return [binning.covering(survey.spread() for survey in axis) for axis in zip(*surveys, strict=True)]


def _projections(plot: Histogram | Histogram2D | Stack) -> list[Any]:
    """Return the sizes of the contents along each axis, with the underflow and the overflow."""
    if isinstance(plot, Histogram):
        return [np.abs([plot.underflow, *plot.counts, plot.overflow])]
    if isinstance(plot, Stack):
        return [np.abs(plot.total.values) + (plot.data.values if plot.data else 0)]
    rows = np.abs(plot.values).reshape(plot.y.bins + 2, -1)
    return [rows.sum(axis=0), rows.sum(axis=1)]


def _fits(asked: Variable, contents: Any) -> bool:
    missed = contents[0] * (asked.low is None) + contents[-1] * (asked.high is None)
    return bool(missed <= _MAX_SHARE_OUTSIDE * (missed + contents[1:-1].sum()))


class _Values:
    """The values to plot, and their weights."""

    def __init__(self, frame: Frame, asked: Quantity) -> None:
        columns = Columns(frame)
        if asked.filter:
            columns.call("filter", "Filter", asked.filter)
        self.filtered: Frame = columns.frame
        self._axes = [columns.numbers("expression", "plotted_value", asked.text, is_column=bool(asked.column))]
        if y := asked.y:
            self._axes.append(columns.numbers("second axis", "plotted_y", y.text, is_column=bool(y.column)))
        weight = columns.numbers("weight", "plotted_weight", asked.weight) if asked.weight else None
        if weight:
            columns.check_weight(weight, self._axes)
        self._frame = columns.frame
        self.is_integer = list(map(columns.is_integer, self._axes))
        self.derivation = Derivation(
            calls=columns.calls, column=self._axes[0], y=self._axes[1] if y else None, weight=weight
        )

    def surveys(self) -> list[Survey]:
        return [Survey(self._frame, column) for column in self._axes]

    def fill(self, axes: list[Binning], notify: _Listener) -> Histogram | Histogram2D:
        model = ("h", "", *(number for axis in axes for number in (axis.bins, axis.low, axis.high)))
        columns = self.derivation.columns
        results = [(self._frame.Histo2D if self.derivation.y else self._frame.Histo1D)(model, *columns)]
        if self.is_integer == [False]:
            # A profile with limits on y skips NaNs, so its entries are all the other values.
            results.append(self._frame.Profile1D(("p", "", 1, 0, 1, -math.inf, math.inf), columns[0], *columns))
        so_far: list[Any] = []

        def show(partial: Any) -> None:
            """After each chunk, this is called once for each result, in the order of their booking."""
            so_far.append(partial)
            if len(so_far) == len(results):
                notify("Filling", self._contents(axes, *so_far))
                so_far.clear()

        nodes = [result.proxied_node for result in results]
        nodes[0].get_head().drawables_dict = {node.node_id: [show] for node in nodes}
        return self._contents(axes, *(result.GetValue() for result in results))

    def _contents(self, axes: list[Binning], histogram: Any, numbers: Any = None) -> Histogram | Histogram2D:
        """`numbers` has the values other than NaN. ROOT has put the NaNs into the histogram's overflow."""
        values = cells(histogram)
        squares = (variances(histogram) or values) if self.derivation.weight else None
        if len(axes) == 2:
            return Histogram2D(x=axes[0], y=axes[1], values=values, variances=squares)
        underflow, *counts, overflow = values
        nan = 0.0
        if numbers is not None and numbers.GetEntries() < histogram.GetEntries():
            nan = math.fsum([*values, *(-numbers.GetBinEntries(cell) for cell in range(numbers.GetNcells()))])
        mean, std_dev = (histogram.GetMean(), histogram.GetStdDev()) if sum(counts) else (None, None)
        return Histogram(
            **dict(axes[0]),
            counts=counts,
            underflow=underflow,
            overflow=overflow - nan,
            nan=nan,
            mean=mean,
            std_dev=std_dev,
            variances=squares,
        )
