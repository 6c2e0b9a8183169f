"""Finds where a column's values lie, so that a plot can be given a range."""

from dataclasses import replace
from typing import Any

import numpy as np

from hepdeck_engine.kernel.binning import Spread
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.samples.filling import cells

_FIRST_ENTRIES = 100_000
_TAIL = 0.005
# Bins that grow by 1% from 1e-20 to 1e20, and tenfold beyond, so one fixed histogram finds quantiles at any scale.
_POSITIVE_EDGES = np.concatenate([np.geomspace(1e-20, 1e20, 9300), np.geomspace(1e21, 1e280, 260)])
_EDGES = np.concatenate([-_POSITIVE_EDGES[::-1], [0], _POSITIVE_EDGES])


def beginning(frame: Frame) -> Frame:
    """Return a dataframe over the first entries of the file that `frame` was booked on, without any of its steps."""
    head = frame._headnode
    whole = head.opened.dataset
    first = (whole.sources[whole.schema_position],)
    dataset = replace(whole, sources=first, schema_position=0, entry_range=(0, _FIRST_ENTRIES))
    return Frame(HeadNode(head.frames, replace(head.opened, dataset=dataset)))


class Survey:
    def __init__(self, frame: Any, column: str) -> None:
        self._least, self._greatest = frame.Min(column), frame.Max(column)
        self.result = frame.Histo1D(("survey", "", len(_EDGES) - 1, _EDGES), column)

    def spread(self) -> Spread | None:
        """Return the spread of the finite values, or None if there is none."""
        underflow, *counts, overflow = cells(self.result.GetValue())
        below = np.cumsum(counts)
        if not below[-1]:
            return None

        def edges_around(first_rank: float, last_rank: float) -> tuple[float, float]:
            first, last = np.searchsorted(below, [first_rank, last_rank])
            return float(_EDGES[first]), float(_EDGES[last + 1])

        # Infinities and NaNs spoil Min and Max.
        is_spoilt = underflow or overflow
        low, high = edges_around(1, below[-1]) if is_spoilt else (self._least.GetValue(), self._greatest.GetValue())
        return Spread(low, high, bulk=edges_around(_TAIL * below[-1], (1 - _TAIL) * below[-1]))
