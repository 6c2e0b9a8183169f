"""Writes a plot's histograms as a ROOT file, with uproot."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import uproot
from uproot.writing.identify import to_TAxis, to_TH1x, to_TH2x

from hepdeck_model.histograms import Binning, Histogram, Histogram2D, Titles
from hepdeck_model.stacks import Stack


def write(path: Path, plot: Histogram | Histogram2D | Stack, titles: Titles) -> None:
    with uproot.recreate(path) as file:
        if isinstance(plot, Stack):
            file.update(dict(_of_stack(plot, titles)))
        else:
            file["histogram"] = _of_1d(plot, titles) if isinstance(plot, Histogram) else _of_2d(plot, titles)


def _axis(name: str, title: str, bins: Binning) -> Any:
    return to_TAxis(name, title, bins.bins, bins.low, bins.high)


def _sums(values: Sequence[float], variances: Sequence[float] | None) -> dict[str, Any]:
    """Return the arguments that TH1 and TH2 share. ROOT takes the statistics from the bins while fTsumw is 0."""
    squares = np.array(values if variances is None else variances, dtype=float)
    effective_entries = sum(values) ** 2 / squares.sum() if squares.any() else 0.0
    return {
        "fName": None,
        "data": np.array(values, dtype=float),
        "fSumw2": squares,
        "fEntries": effective_entries,
        **dict.fromkeys(("fTsumw", "fTsumw2", "fTsumwx", "fTsumwx2"), 0.0),
    }


def _of_1d(histogram: Histogram, titles: Titles) -> Any:
    sums = _sums([histogram.underflow, *histogram.counts, histogram.overflow + histogram.nan], histogram.variances)
    if histogram.mean is not None and histogram.std_dev is not None:
        inside = sum(histogram.counts)
        sums |= {
            "fTsumw": inside,
            "fTsumw2": sums["fSumw2"][1:-1].sum(),
            "fTsumwx": inside * histogram.mean,
            "fTsumwx2": inside * (histogram.std_dev * histogram.std_dev + histogram.mean * histogram.mean),
        }
    return to_TH1x(fTitle=titles.above, fXaxis=_axis("xaxis", titles.x, histogram), **sums)


def _of_2d(histogram: Histogram2D, titles: Titles) -> Any:
    return to_TH2x(
        fTitle=titles.above,
        fXaxis=_axis("xaxis", titles.x, histogram.x),
        fYaxis=_axis("yaxis", titles.y, histogram.y),
        **dict.fromkeys(("fTsumwy", "fTsumwy2", "fTsumwxy"), 0.0),
        **_sums(histogram.values, histogram.variances),
    )


def _of_stack(stack: Stack, titles: Titles) -> Iterator[tuple[str, Any]]:
    """Yield each histogram with a key that is an identifier. Its title has the name as the user gave it."""
    edges, keys = np.array(stack.edges), set()

    def keyed(name: str, title: str, values: Sequence[float], variances: Sequence[float] | None) -> tuple[str, Any]:
        key = re.sub(r"[^A-Za-z0-9_]+", "_", name)[:100]
        key = f"_{key}" if key[0].isdigit() else key
        while key in keys:
            key += "_"
        keys.add(key)
        axis = to_TAxis("xaxis", titles.x, len(edges) - 1, edges[0], edges[-1], edges)
        return key, to_TH1x(fTitle=title, fXaxis=axis, **_sums(values, variances))

    keys |= set() if stack.data else {"data"}
    no_errors = [0.0] * len(stack.up)
    if stack.data:
        yield keyed("data", "Data", stack.data.values, stack.data.variances)
    yield keyed("total", "All simulation", stack.total.values, stack.total.variances)
    yield keyed("band_low", "The band's lower edge", np.subtract(stack.total.values, stack.down).tolist(), no_errors)
    yield keyed("band_high", "The band's upper edge", np.add(stack.total.values, stack.up).tolist(), no_errors)
    for layer in stack.layers:
        key, histogram = keyed(layer.name, layer.name, layer.values, layer.variances)
        yield key, histogram
        for variation, values in layer.variations.items():
            yield keyed(f"{key}__{variation}", f"{layer.name} [{variation}]", values, no_errors)
