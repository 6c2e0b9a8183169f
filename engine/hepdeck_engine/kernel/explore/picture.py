"""Draws an exploration's plots in SVG. A saved notebook keeps that, for viewers that lack hepdeck's extension."""

import html
from collections.abc import Sequence

import numpy as np

from hepdeck_model.explore.messages import Cells, CutPlot

_WIDTH, _HEIGHT, _COLUMNS = 420, 260, 2
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 404, 28, 220
_LINE = 16


def picture(plots: Sequence[CutPlot], captions: Sequence[str]) -> str:
    """`captions` are lines of text to go below the plots."""
    bottom = _HEIGHT * -(-len(plots) // _COLUMNS)
    width, height = _WIDTH * _COLUMNS, bottom + _LINE * (len(captions) + 1)
    drawn = (
        f'<g transform="translate({_WIDTH * (at % _COLUMNS)} {_HEIGHT * (at // _COLUMNS)})">{_plot(plot)}</g>'
        for at, plot in enumerate(plots)
    )
    lines = (_text(_LEFT, bottom + _LINE * at, caption, "start") for at, caption in enumerate(captions, start=1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" font-size="12"><rect width="{width}" height="{height}" fill="white"/>'
        f"{''.join([*drawn, *lines])}</svg>"
    )


def _plot(plot: CutPlot) -> str:
    now, start = _heights(plot.contents), _heights(plot.reference)
    low, high = min(0.0, *now, *start), max(0.0, *now, *start)
    high = high if high > low else 1.0
    xs = np.interp(plot.edges, (plot.edges[0], plot.edges[-1]), (_LEFT, _RIGHT))

    def outline(heights: list[float]) -> str:
        zero, *ys = np.interp([0.0, *heights], (low, high), (_BOTTOM, _TOP))
        return f"M{_LEFT} {zero:.1f}{''.join(f'V{y:.1f}H{x:.1f}' for x, y in zip(xs[1:], ys, strict=True))}V{zero:.1f}"

    return "".join(
        [
            f'<path d="{outline(start)}" fill="#ddd"/><path d="{outline(now)}" fill="none" stroke="#1976d2"/>',
            f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="black"/>',
            _text(_LEFT, _TOP - 10, plot.name, "start"),
            _text(_LEFT - 4, _TOP + 8, f"{high:.4g}", "end"),
            _text(_LEFT - 4, _BOTTOM, f"{low:.4g}", "end"),
            _text(_LEFT, _BOTTOM + _LINE, f"{plot.edges[0]:g}", "start"),
            _text(_RIGHT, _BOTTOM + _LINE, f"{plot.edges[-1]:g}", "end"),
            _text((_LEFT + _RIGHT) // 2, _BOTTOM + _LINE, plot.x_title, "middle"),
        ]
    )


def _heights(contents: Cells) -> list[float]:
    return [each or 0.0 for each in contents[1:-1]]


def _text(x: int, y: int, text: str, anchor: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text)  # XML has no control characters
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(printable)}</text>'
