"""Measures against time, second by second, for one worker or summed over all."""

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import get_args

from hepdeck_model.panels import Measure, Period

MEASURES: tuple[Measure, ...] = get_args(Measure.__value__)
POINTS = 240


class TimeSeries:
    def __init__(self, first: int) -> None:
        self._first = first
        self._sampled = bytearray()
        self._values = {measure: array("f") for measure in MEASURES}

    def add(self, since: float, until: float, values: Mapping[Measure, float]) -> None:
        """Share a sample among the seconds that it covers.

        Workers sample neither in step nor on the dot, so rounding would put two in one second and none in the next.
        """
        if (missing := math.ceil(until) - self._first - len(self._sampled)) > 0:
            self._sampled.extend(bytes(missing))
            for column in self._values.values():
                column.extend([0] * missing)
        for second in range(max(math.floor(since), self._first), math.ceil(until)):
            share = min(second + 1, until) - max(second, since)
            self._sampled[second - self._first] = True
            for measure, value in values.items():
                self._values[measure][second - self._first] += share * value

    def forget(self, before: int) -> None:
        if (count := before - self._first) > 0:
            del self._sampled[:count]
            for column in self._values.values():
                del column[:count]
            self._first = before

    def sum(self, measure: Measure, period: Period) -> float:
        return sum(self._values[measure][self._slice(math.floor(period.start), math.ceil(period.stop))])

    def lines(
        self, measures: Sequence[Measure], period: Period, complete: float
    ) -> tuple[list[float], dict[Measure, list[float | None]]]:
        """Return up to about POINTS times, and each measure's highest second around each.

        A mean would make a peak lower, the longer the period. Seconds that end after `complete` are left out.
        """
        step = math.ceil((period.stop - period.start) / POINTS)
        # Align the edges to multiples of the step, so that the lines keep their shape as the period moves.
        start = (math.floor(period.start) // step - 1) * step
        stop = min(math.ceil(period.stop) + step, math.floor(complete))
        edges = [(second, min(second + step, stop)) for second in range(start, stop, step)]
        parts = [self._slice(*edge) for edge in edges]
        sampled = [any(self._sampled[part]) for part in parts]
        return [(low + high) / 2 for low, high in edges], {
            measure: [
                max(self._values[measure][part]) if is_sampled else None
                for part, is_sampled in zip(parts, sampled, strict=True)
            ]
            for measure in measures
        }

    def _slice(self, start: int, stop: int) -> slice:
        return slice(max(0, start - self._first), max(0, stop - self._first))
