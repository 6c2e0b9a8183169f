"""Splits a file into chunks. The split depends on that file alone, so caches stay valid as clusters change."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

# A few seconds of work on NanoAOD: long beside the cost of opening the file, short enough to balance workers.
ENTRIES_PER_CHUNK = 500_000


def count_parts(boundaries: Sequence[int], at_least: int = 1) -> int:
    """Return a file's number of chunks. `boundaries` is 0, each further cluster's start, and the entry count."""
    wanted = max(-(-boundaries[-1] // ENTRIES_PER_CHUNK), at_least)
    return max(1, min(wanted, len(boundaries) - 1))


def entry_range(boundaries: Sequence[int], part: int, parts: int) -> tuple[int, int]:
    """Return the start and stop of one of `parts` chunks. Where clusters are uneven, some chunks are empty."""

    def edge(index: int) -> int:
        return boundaries[bisect_left(boundaries, boundaries[-1] * index // parts)]

    return edge(part), edge(part + 1)


def narrowed(boundaries: Sequence[int], start: int, stop: int, halves: str) -> tuple[int, int]:
    """Halve a range once for each character of `halves`: "0" keeps the first half, and "1" the second.

    The split is at the start of a cluster, if the range contains one.
    """
    for half in halves:
        middle = (start + stop) // 2
        inside = boundaries[bisect_right(boundaries, start) : bisect_left(boundaries, stop)]
        _, split = min(((abs(edge - middle), edge) for edge in inside), default=(0, middle))
        start, stop = (start, split) if half == "0" else (split, stop)
    return start, stop
