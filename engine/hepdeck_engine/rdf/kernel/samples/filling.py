"""Fills the same histograms for every sample and for data, in one run, and stacks them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hepdeck_engine.plots import stacking
from hepdeck_engine.plots.sample import Sample
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.samples import checks, running
from hepdeck_engine.rdf.kernel.samples.columns import Columns, as_operand
from hepdeck_engine.rdf.kernel.samples.weight_sums import WeightSum, with_generator_weight
from hepdeck_model.errors import InputError, RunCancelledError, RunError
from hepdeck_model.histograms import Binning
from hepdeck_model.stacks import Contents, Stack

DATA = "Data"


@dataclass(frozen=True)
class Axis:
    text: str
    """A column's name, or else C++."""
    bins: Binning | list[float]
    is_column: bool = False

    @property
    def edges(self) -> list[float]:
        bins = self.bins
        return list(np.linspace(bins.low, bins.high, bins.bins + 1).tolist()) if isinstance(bins, Binning) else bins

    @property
    def model(self) -> tuple[object, ...]:
        if isinstance(self.bins, Binning):
            return "h", "", self.bins.bins, self.bins.low, self.bins.high
        return "h", "", len(self.bins) - 1, np.array(self.bins)


@contextmanager
def naming(sample: str) -> Iterator[None]:
    """Have an error say which sample it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{sample}: {error}") from None


def fill(
    samples: Sequence[Sample], data: Sequence[Frame], axes: Sequence[Axis], luminosity: float, weight: str | None
) -> list[Stack]:
    """Return a stack for each axis. `luminosity` is in inverse fb, and `weight` is for simulation only."""
    named = [(sample.name, sample.events) for sample in samples] + [(DATA, frame) for frame in data]
    for name, frame in named:
        with naming(name):
            checks.check_frame(frame)
    remarks = checks.shared_files(named)
    # A name such as mu-pt must not be a column for one sample, and a difference for another.
    axes = [replace(axis, is_column=any(frame.HasColumn(axis.text) for _, frame in named)) for axis in axes]
    sums, simulated = [], []
    for sample in samples:
        with naming(sample.name):
            checks.check_generator_weight(sample.events, sample.generator_weight, weight)
            sums.append(WeightSum(sample))
            simulated.append(_book_simulation(sample, axes, weight))
    with naming(DATA):
        observed = [_book_data(frame, axes) for frame in data]

    results = [result for own in (*simulated, *observed) for histogram in own for result in histogram.results]
    skipped = running.compute(results + [result for each in sums for result in each.results])
    for frame in data:
        for file in skipped[frame._headnode].values():
            raise RunError(
                f"A file of data was skipped, so the luminosity is too large for the rest. Run again, or take the file "
                f"out of the list and give the luminosity without it. {file.cause}"
            )
    _complete(samples, sums, skipped)

    normalisations, contents = [], []
    for sample, weight_sum, booked in zip(samples, sums, simulated, strict=True):
        with naming(sample.name):
            normalisation, own_remarks = weight_sum.normalisation(luminosity)
            contents.append([each.contents() for each in booked])
        normalisations.append(normalisation)
        remarks += own_remarks
    return [
        stacking.stack(
            axis.edges,
            luminosity,
            [(normalisation, own[index]) for normalisation, own in zip(normalisations, contents, strict=True)],
            [own[index].contents() for own in observed],
            remarks,
        )
        for index, axis in enumerate(axes)
    ]


def _complete(samples: Sequence[Sample], sums: list[WeightSum], skipped: running.Skipped) -> None:
    """Read the trees Runs, which only now can be those of the right files. The events' run stays the last run."""
    last_runs = {frames: frames.last_run for frames in (sample.events._headnode.frames for sample in samples)}
    results = []
    for sample, weight_sum in zip(samples, sums, strict=True):
        with naming(sample.name):
            results += weight_sum.follow_up(skipped[sample.events._headnode])
    try:
        running.compute(results)
    except RunCancelledError:
        raise
    except RunError as error:
        raise RunError(f"A file's events were read, but not the sum of weights in its tree Runs. {error}") from None
    for frames, run in last_runs.items():
        frames.last_run = run


class _BookedHistogram:
    def __init__(self, frame: Any, axis: Axis, columns: list[str], *, is_varied: bool) -> None:
        self._nominal = frame.Histo1D(axis.model, *columns)
        self._varied = self._nominal.create_variations() if is_varied else None
        self.results = [self._nominal, *([self._varied] if is_varied else [])]

    def contents(self) -> Contents:
        nominal, varied = self._nominal.GetValue(), self._varied
        names = [] if varied is None else [name for name in varied.GetKeys() if name != "nominal"]
        return Contents(
            values=cells(nominal),
            variances=variances(nominal) or cells(nominal),
            variations={} if varied is None else {name: cells(varied[name]) for name in names},
        )


def _book_simulation(sample: Sample, axes: Sequence[Axis], further: str | None) -> list[_BookedHistogram]:
    columns = Columns(sample.events)
    weight = with_generator_weight(columns, sample)
    if further:
        factor = columns.numbers("weight", "hepdeck_further_weight", further)
        weight = columns.define("weight", "hepdeck_weight", f"{weight} * {as_operand(factor)}")
    is_varied = any(node.operation.name in ("Vary", "Apply") for node in checks.steps_above(sample.events))
    booked = []
    for axis in axes:
        own = Columns(columns.frame)
        column = own.numbers("expression", "plotted_value", axis.text, is_column=axis.is_column)
        own.check_weight(weight, [column])
        booked.append(_BookedHistogram(own.frame, axis, [column, weight], is_varied=is_varied))
    return booked


def _book_data(frame: Frame, axes: Sequence[Axis]) -> list[_BookedHistogram]:
    if frame._headnode.opened.dataset.entry_range:
        raise InputError("A range of entries has less than the luminosity. Give whole files, and their luminosity.")
    booked = []
    for axis in axes:
        own = Columns(frame)
        column = own.numbers("expression", "plotted_value", axis.text, is_column=axis.is_column)
        booked.append(_BookedHistogram(own.frame, axis, [column], is_varied=False))
    return booked


def cells(histogram: Any) -> list[float]:
    return _finite(histogram.GetArray(), histogram.GetNcells())


def variances(histogram: Any) -> list[float] | None:
    """ROOT keeps none while every weight is 1."""
    return _finite(histogram.GetSumw2().GetArray(), histogram.GetNcells()) if histogram.GetSumw2N() else None


def _finite(array: Any, length: int) -> list[float]:
    values = np.frombuffer(array, np.float64, length)
    if not np.isfinite(values).all():
        raise InputError("A weight is infinite or not a number. Mend it, or filter such entries out.")
    return list(values.tolist())
