"""What is kept of a run's results: its numbers, and its histograms as far as they can be drawn as lines."""

from dataclasses import dataclass

import numpy as np

from hepdeck_engine.loop.plan import Axis
from hepdeck_model.provenance import Bins, Result

MOST_BINS = 200_000
"""The limit for all histograms of one run."""
MOST_BINS_OF_AXIS = 10_000


@dataclass(frozen=True)
class Cells:
    """A histogram's contents, with its flow bins, in ROOT's order."""

    axes: tuple[Axis, ...]
    titles: tuple[str, ...]
    values: np.ndarray
    entries: float | None = None
    """Stands for the total of a profile, whose cells are means."""


type Value = Cells | dict[str, float]


class Results:
    """Describes one run's results, within the limit on bins."""

    def __init__(self) -> None:
        self._room = MOST_BINS

    def of(self, step: int, value: Value) -> Result:
        if not isinstance(value, Cells):
            return Result(step=step, numbers=value, checksums=list(value.values()))
        cells = value.values.reshape([axis.bins + 2 for axis in reversed(value.axes)]).T
        histograms = []
        with np.errstate(all="ignore"):
            for at, axis in enumerate(value.axes):
                if axis.bins <= min(self._room, MOST_BINS_OF_AXIS):
                    self._room -= axis.bins
                    others = tuple(each for each in range(cells.ndim) if each != at)
                    histograms.append(
                        Bins(
                            axis="xyz"[at] if others else "",
                            title=value.titles[at],
                            edges=list(axis.edges) or np.linspace(axis.low, axis.up, axis.bins + 1).tolist(),
                            contents=cells.sum(axis=others).tolist(),
                        )
                    )
            magnitudes = np.abs(value.values)
            checksums = [magnitudes.sum(), (magnitudes * np.arange(magnitudes.size)).sum()]
            total = cells.sum() if value.entries is None else value.entries
            return Result(step=step, numbers={"": total}, histograms=histograms, checksums=checksums)
