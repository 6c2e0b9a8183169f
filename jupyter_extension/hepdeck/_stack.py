"""From samples to a normalised plot."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from hepdeck_engine.plots.export import Format, exported
from hepdeck_engine.plots.sample import Sample
from hepdeck_engine.plots.stacking import Array
from hepdeck_model import stacks as shapes
from hepdeck_model.errors import InputError
from hepdeck_model.histograms import Binning, Titles
from hepdeck_model.shape import suggestion
from hepdeck_model.text.barns import luminosity_in_inverse_fb

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Bins = tuple[int, float, float] | Sequence[float] | Array

_TOTAL, _DATA = "Total", "Data"
_SOURCES = {"events": "from the events", "runs": "from the tree Runs", "given": "as given"}


class Yield(NamedTuple):
    value: float
    error: float
    """The statistical error."""


class Stack:
    """A normalised plot, made by `stack`. A notebook draws it, and `print` gives its yields."""

    def __init__(self, stack: shapes.Stack, label: str, *, log: bool) -> None:
        self._stack = stack
        self._contents = {layer.name: layer for layer in stack.layers} | {_TOTAL: stack.total}
        self._contents |= {_DATA: stack.data} if stack.data else {}
        self.label = label
        """The title of the x axis, as plain text."""
        self.log = log

    @property
    def edges(self) -> Array:
        return np.array(self._stack.edges)

    @property
    def yields(self) -> dict[str, Yield]:
        """The events of each name, of "Total" and of "Data", with those in the underflow and the overflow."""
        return {
            name: Yield(math.fsum(each.values), math.sqrt(math.fsum(each.variances)))
            for name, each in self._contents.items()
        }

    @property
    def normalisations(self) -> list[shapes.Normalisation]:
        """How each sample was scaled, and the files that it has skipped."""
        return list(self._stack.normalisations)

    @property
    def variations(self) -> list[str]:
        return list(self._stack.total.variations)

    def values(self, name: str = _TOTAL, variation: str | None = None, *, flow: bool = False) -> Array:
        """The bins of a sample's name, of "Total" or of "Data". `flow` adds the underflow and the overflow."""
        contents = _chosen(self._contents, name, "sample")
        return _bins(
            contents.values if variation is None else _chosen(contents.variations, variation, "variation"), flow
        )

    def variances(self, name: str = _TOTAL, *, flow: bool = False) -> Array:
        return _bins(_chosen(self._contents, name, "sample").variances, flow)

    def band(self, *, flow: bool = False) -> tuple[Array, Array]:
        """The lower and the upper edge of the band around the total."""
        total = self.values(flow=flow)
        return total - _bins(self._stack.down, flow), total + _bins(self._stack.up, flow)

    def figure(self) -> "Figure":
        """A new Matplotlib figure, for you to restyle."""
        from hepdeck_engine.plots import figures

        return figures.figure(self._stack, Titles(x=self.label), log=self.log)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a .pdf or .png file, or the histograms to a .root file."""
        target = Path(path).expanduser()
        if (kind := target.suffix.lower()[1:]) not in ("pdf", "png", "root"):
            raise InputError(f"A plot is saved as .pdf, .png or .root, and {target.name} is none of them.")
        target.write_bytes(exported(self._stack, Titles(x=self.label), cast("Format", kind), log=self.log))

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return exported(self._stack, Titles(x=self.label), "png", log=self.log, dpi=160), {"width": 640}

    def __repr__(self) -> str:
        width = max(map(len, self._contents))
        lines = [f"{self.label}, at {self._stack.luminosity:.6g}/fb"]
        for name, (value, error) in self.yields.items():
            under, *_, over = self._contents[name].values
            outside = f"   of which {_amount(under)} below and {_amount(over)} above the range" if under or over else ""
            lines.append(f"{name:<{width}} {_amount(value):>13} ± {_amount(error):<9}{outside}".rstrip())
        return "\n".join([*lines, *map(_described, self._stack.normalisations)])


def stack(
    samples: Sequence[Sample],
    column: str,
    bins: Bins,
    *,
    luminosity: str,
    data: Any = None,
    weight: str | None = None,
    label: str | None = None,
    log: bool = False,
) -> Stack:
    """Histogram a column or C++ for each sample, scale it to its cross-section, and stack the samples from the bottom.

    `bins` is a tuple (number, low, high), or a list of edges. `luminosity` has a unit, as in "59.8/fb".
    `data` is a dataframe or a list of them. Simulation gets its generator weight, times the column or C++ `weight`.
    Each sample is normalised to the files of it that were read, and its variations make the band.
    """
    _check_text(column, "The column")
    (plot,) = stacks(samples, {column: bins}, luminosity=luminosity, data=data, weight=weight, log=log).values()
    plot.label = column if label is None else str(label)
    return plot


def stacks(
    samples: Sequence[Sample],
    bins: Mapping[str, Bins],
    *,
    luminosity: str,
    data: Any = None,
    weight: str | None = None,
    log: bool = False,
) -> dict[str, Stack]:
    """Do what `stack` does for several columns, in one pass over the files. `bins` has the bins of each column."""
    samples = [samples] if isinstance(samples, Sample) else samples
    if not (isinstance(samples, list | tuple) and samples and all(isinstance(each, Sample) for each in samples)):
        raise InputError("Give a list of one or more hepdeck.Sample. Data goes to data=, as a dataframe.")
    if taken := {_TOTAL, _DATA} & {sample.name for sample in samples}:
        raise InputError(f"No simulated sample may be named {min(taken)!r}. Data goes to data=, as a dataframe.")
    if not (isinstance(bins, Mapping) and bins):
        raise InputError('Give the bins of each column, as in {"MET_pt": (50, 0, 250)}.')
    for column in bins:
        _check_text(column, "A column")
    if weight is not None:
        _check_text(weight, "The weight")
    inverse_fb, checked = luminosity_in_inverse_fb(luminosity), list(map(_checked_bins, bins.values()))
    observed = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]

    from hepdeck_engine.rdf.kernel.samples import filling

    filled = filling.fill(samples, observed, list(map(filling.Axis, bins, checked)), inverse_fb, weight)
    for remark in filled[0].remarks:
        print(f"hepdeck: {remark}", file=sys.stderr)
    return {column: Stack(each, column, log=log) for column, each in zip(bins, filled, strict=True)}


def _amount(events: float) -> str:
    return f"{events:,.0f}" if abs(events) >= 10_000 else f"{events:,.5g}"


def _described(scale: shapes.Normalisation) -> str:
    files = f"{scale.files_read:,} of {scale.files_read + len(scale.skipped):,} files"
    is_skim = scale.generated is not None and scale.entries < scale.generated
    return (
        f"{scale.name}: {scale.cross_section:.6g} pb, over a sum of weights of {scale.sum_of_weights:.7g} "
        f"({_SOURCES[scale.source]}) in {files}"
    ) + (f", a skim of {scale.entries:,} out of {scale.generated:,} events" if is_skim else "")


def _check_text(text: object, what: str) -> None:
    if not (isinstance(text, str) and text.strip()):
        raise InputError(f"{what} is given by its name or as C++, not as {text!r}.")


def _checked_bins(bins: Bins) -> Binning | list[float]:
    try:
        numbers = np.array(bins, dtype=float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim == 1 and len(numbers) > 1 and np.isfinite(numbers).all():
        if isinstance(bins, tuple) and len(bins) == 3:
            if isinstance(bins[0], Integral) and bins[0] > 0 and bins[1] < bins[2]:
                return Binning(bins=int(bins[0]), low=numbers[1], high=numbers[2])
        elif (np.diff(numbers) > 0).all():
            return list(numbers.tolist())
    raise InputError(f"Bins are a tuple (number, low, high), or a list of rising edges, not {bins!r}.")


def _chosen[T](known: Mapping[str, T], name: str, what: str) -> T:
    if name not in known:
        raise InputError(f"There is no {what} {name!r}.{suggestion(str(name), known)}")
    return known[name]


def _bins(cells: list[float], flow: bool) -> Array:
    return np.array(cells if flow else cells[1:-1])
