"""The partial results of the commonest actions, as arrays that merge without ROOT. Both loops give these."""

import math
import sys
from dataclasses import dataclass
from typing import Self

import numpy as np

from hepdeck_model.errors import RunError

KINDS = ("Count", "Sum", "Min", "Max", "Histo")
"""In the order of the native library's ActionKind."""
ACTIONS = {**{kind: kind for kind in KINDS[:-1]}, **{f"Histo{dimensions}D": "Histo" for dimensions in (1, 2, 3)}}
"""The kind of each of RDataFrame's actions that has one."""
NOMINAL = "nominal"

IS_WEIGHTED, FIRST_CELL = 1, 13
_NO_EXTREME = {"Min": sys.float_info.max, "Max": -sys.float_info.max}

type Cuts = list[tuple[str, int, int]]
"""The partial result of a Report: each named filter, with the entries that passed it and those that it saw."""


@dataclass
class Totals:
    """One action's result, with a row for each variation.

    A histogram's row has its entries, whether any weight was not 1, the eleven sums of TH1::GetStats, and its cells.
    Any other row has the value, and then a Sum's compensation, or whether a Min or a Max has met a NaN.
    """

    kind: str
    variations: tuple[str, ...]
    rows: np.ndarray
    squares: np.ndarray | None = None
    """The cells' sums of squared weights. None where they equal the cells."""

    @classmethod
    def empty(cls, kind: str, variations: tuple[str, ...], cells: int = 0, *, is_weighted: bool = False) -> Self:
        rows = np.zeros((len(variations), FIRST_CELL + cells if kind == "Histo" else 2))
        rows[:, 0] = _NO_EXTREME.get(kind, 0)
        return cls(kind, variations, rows, np.zeros((len(variations), cells)) if is_weighted else None)

    def number(self, row: int) -> int | float:
        value = float(self.rows[row, 0])
        if self.kind in _NO_EXTREME:
            return (min if self.kind == "Min" else max)(value, _NO_EXTREME[self.kind])
        return int(value) if self.kind == "Count" else value

    def add(self, later: "Totals") -> None:
        """Add the totals of later entries."""
        if sorted(self.variations) != sorted(later.variations):
            raise RunError("two chunks have different variations.")
        is_in_order = self.variations == later.variations
        order = slice(None) if is_in_order else [later.variations.index(each) for each in self.variations]
        rows = later.rows[order]
        if not self.rows.flags.writeable:
            self.rows, self.squares = self.rows.copy(), None if self.squares is None else self.squares.copy()
        if self.kind in _NO_EXTREME:
            for ours, theirs in zip(self.rows, rows, strict=True):
                ours[:] = self._extreme(ours[0], *theirs), max(ours[1], theirs[1])
            return
        with np.errstate(all="ignore"):
            if later.squares is not None or self.squares is not None:
                if self.squares is None:
                    self.squares = self.rows[:, FIRST_CELL:].copy()
                self.squares += rows[:, FIRST_CELL:] if later.squares is None else later.squares[order]
            self.rows += rows

    def _extreme(self, earlier: float, later: float, later_has_nan: float) -> float:
        """RDataFrame forgets the values before a NaN, and the NaN once another value comes."""
        if later_has_nan or math.isnan(later) or (math.isnan(earlier) and later != _NO_EXTREME[self.kind]):
            return later
        return (min if self.kind == "Min" else max)(earlier, later)
