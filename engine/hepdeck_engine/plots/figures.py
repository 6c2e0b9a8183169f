"""Draws plots with Matplotlib. No text of the user's is read as TeX."""

import textwrap
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from hepdeck_model.histograms import Binning, Histogram, Histogram2D, Titles
from hepdeck_model.stacks import Stack

# M. Petroff's ten colours, which readers with colour blindness can tell apart (arXiv:2107.02270).
_COLOURS = (
    "#3f90da",
    "#ffa90e",
    "#bd1f01",
    "#94a4a2",
    "#832db6",
    "#a96b59",
    "#e76300",
    "#b9ac70",
    "#717581",
    "#92dadd",
)
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_BAND: dict[str, Any] = {"fill": True, "facecolor": "none", "edgecolor": "0.3", "hatch": "/////", "linewidth": 0}
_POINTS: dict[str, Any] = {"fmt": "o", "color": "black", "markersize": 3.5, "elinewidth": 1}
_LARGEST_RATIO = 3.0


def figure(plot: Histogram | Histogram2D | Stack, titles: Titles, *, log: bool) -> Figure:
    """With `log`, the scale of the contents is logarithmic, if any of them is positive."""
    drawn = Figure(figsize=(7.2, 5.4), layout="constrained", facecolor="white")
    if isinstance(plot, Stack) and plot.data:
        axes, bottom = drawn.subplots(2, sharex=True, height_ratios=(3, 1))
        _draw_ratio(bottom, plot)
    else:
        axes = bottom = drawn.subplots()
    if isinstance(plot, Stack):
        _draw_stack(axes, plot, log=log)
    elif isinstance(plot, Histogram):
        _draw_histogram(axes, plot, log=log)
    else:
        _draw_map(axes, plot, log=log)
        axes.set_ylabel(_fitted(titles.y, 55), loc="top", **_PLAIN)
    bottom.set_xlabel(_fitted(titles.x, 70), loc="right", **_PLAIN)
    axes.set_title(_fitted(titles.above, 70), loc="left", fontsize="small", **_PLAIN)
    for each in (axes, bottom):
        each.minorticks_on()
        each.tick_params(which="both", direction="in", top=True, right=True)
    return drawn


def _fitted(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def _edges(axis: Binning) -> Any:
    return np.linspace(axis.low, axis.high, axis.bins + 1)


def _draw_histogram(axes: Axes, histogram: Histogram, *, log: bool) -> None:
    edges, counts = _edges(histogram), np.array(histogram.counts)
    axes.stairs(counts, edges, fill=True, color=_COLOURS[0], alpha=0.3)
    axes.stairs(counts, edges, color=_COLOURS[0])
    if histogram.variances:
        errors = np.sqrt(histogram.variances[1:-1])
        axes.errorbar((edges[1:] + edges[:-1]) / 2, counts, errors, fmt="none", color=_COLOURS[0], elinewidth=1)
    axes.set_xlim(edges[0], edges[-1])
    axes.set_ylabel("Sum of weights / bin" if histogram.variances else "Entries / bin", loc="top")
    if log and counts.max() > 0:
        axes.set_yscale("log")


def _draw_map(axes: Axes, histogram: Histogram2D, *, log: bool) -> None:
    cells = np.reshape(histogram.values, (histogram.y.bins + 2, -1))[1:-1, 1:-1]
    norm = LogNorm() if log and cells.max() > 0 else None
    mesh = axes.pcolormesh(_edges(histogram.x), _edges(histogram.y), np.ma.masked_equal(cells, 0), norm=norm)
    axes.figure.colorbar(mesh, label="Sum of weights / bin" if histogram.variances else "Entries / bin")


def _draw_stack(axes: Axes, stack: Stack, *, log: bool) -> None:
    edges = np.array(stack.edges)
    total, down, up = (np.array(each[1:-1]) for each in (stack.total.values, stack.down, stack.up))
    entries: list[tuple[Any, str]] = []
    # A bin of negative weights hangs below zero. On top of the others it would hide them, or be hidden.
    above, below = np.zeros_like(total), np.zeros_like(total)
    for layer, (hatch, colour) in zip(stack.layers, cycle(product((None, "..", "\\\\"), _COLOURS))):
        values = np.array(layer.values[1:-1])
        base = np.where(values < 0, below, above)
        style: dict[str, Any] = {"facecolor": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}
        entries.insert(0, (axes.stairs(base + values, edges, baseline=base, fill=True, **style), layer.name))
        above, below = above + values.clip(min=0), below + values.clip(max=0)
    axes.stairs(total, edges, color="black", linewidth=0.8)
    band = axes.stairs(total + up, edges, baseline=total - down, **_BAND)
    entries.append((band, "Stat. and variations" if stack.total.variations else "Stat. uncertainty"))
    heights = [above, total + up]
    if stack.data:
        counts = np.array(stack.data.values[1:-1])
        seen = counts > 0
        centres = (edges[1:] + edges[:-1]) / 2
        entries.insert(0, (axes.errorbar(centres[seen], counts[seen], np.sqrt(counts[seen]), **_POINTS), "Data"))
        heights.append(counts + np.sqrt(counts))

    columns = 1 if len(entries) <= 3 else 2 if len(entries) <= 10 else 3
    legend = axes.legend([handle for handle, _ in entries], ["-"] * len(entries), ncols=columns, loc="upper right")
    legend.set_frame_on(False)
    legend.set_in_layout(False)
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=textwrap.shorten(name, 200)[: 72 // columns], fontsize="small", **_PLAIN)

    legend_share = min(0.6, 0.06 + 0.07 * -(-len(entries) // columns))
    top = float(np.max(heights))
    if log and top > 0:
        shown = np.concatenate([total, stack.layers[0].values[1:-1], *heights])
        low = max(shown[shown > 0].min() / 2, top * 1e-9)
        axes.set(yscale="log", ylim=(low, low * (top / low) ** (1 / (1 - legend_share))))
    else:
        low = min(below.min(), 0)
        axes.set_ylim(low, low + (top - low) / (1 - legend_share) or 1)
    axes.set_xlim(edges[0], edges[-1])
    axes.set_ylabel("Events / bin", loc="top")
    axes.set_title(f"{stack.luminosity:.6g} fb\N{SUPERSCRIPT MINUS}\N{SUPERSCRIPT ONE}", loc="right", **_PLAIN)


def _draw_ratio(axes: Axes, stack: Stack) -> None:
    assert stack.data
    edges, counts = np.array(stack.edges), np.array(stack.data.values[1:-1])
    total, down, up = (np.array(each[1:-1]) for each in (stack.total.values, stack.down, stack.up))
    inverse = np.divide(1, total, out=np.zeros_like(total), where=total > 0)
    axes.stairs(1 + up * inverse, edges, baseline=1 - down * inverse, **_BAND)
    axes.axhline(1, color="black", linewidth=0.8)
    seen = (counts > 0) & (total > 0)
    centres, ratios = ((edges[1:] + edges[:-1]) / 2)[seen], (counts * inverse)[seen]
    axes.errorbar(centres, ratios, (np.sqrt(counts) * inverse)[seen], **_POINTS)
    reach = max(0.5, 1.15 * np.abs(ratios - 1).max(initial=0))
    high = min(1 + reach, _LARGEST_RATIO)
    beyond = centres[ratios > high]
    axes.plot(beyond, np.full_like(beyond, 0.95 * high), "^", color="black", markersize=4)
    axes.set(ylim=(max(0, 1 - reach), high), ylabel="Data / sim.")
