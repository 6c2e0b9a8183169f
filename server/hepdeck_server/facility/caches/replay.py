"""Replays recorded reads against a cache that evicts whole files, the least recently used first. Does no I/O."""

from collections import OrderedDict, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Read(NamedTuple):
    node: str
    url: str
    bytes_hit: int
    bytes_missed: int


@dataclass(frozen=True)
class Watermarks:
    high: float
    low: float


def bytes_missed(reads: Sequence[Read], marks: Watermarks, pinned: Container[str]) -> int:
    """Return what the reads would have fetched from origins, with a cache of this size on each node.

    A record does not say which bytes a run has read. Where the real cache had the file, what it missed is taken to be
    new. Where it had nothing, the run is taken to want the same bytes as earlier ones, as far as those go.
    """
    caches: defaultdict[str, _Cache] = defaultdict(lambda: _Cache(marks, pinned))
    for read in _held_at_first(reads):
        caches[read.node].use(read.url, read.bytes_hit)
    missed = 0
    for node, url, hit, fetched in reads:
        cache = caches[node]
        lacking = hit + fetched - min(cache.held(url), hit or fetched)
        cache.use(url, lacking)
        missed += lacking
    return missed


def _held_at_first(reads: Sequence[Read]) -> Iterable[Read]:
    """Return the first reads that were hits, since those files were cached before the record begins."""
    first = {(read.node, read.url): read for read in reversed(reads)}
    return (read for read in first.values() if read.bytes_hit)


class _Cache:
    def __init__(self, marks: Watermarks, pinned: Container[str]) -> None:
        self._marks = marks
        self._is_pinned = pinned.__contains__
        self._evictable: OrderedDict[str, int] = OrderedDict()
        self._kept: dict[str, int] = {}
        self._used = 0

    def held(self, url: str) -> int:
        return self._evictable.get(url) or self._kept.get(url, 0)

    def use(self, url: str, new_bytes: int) -> None:
        before = self._evictable.pop(url, 0) or self._kept.get(url, 0)
        if self._used + new_bytes > self._marks.high:
            while self._evictable and self._used + new_bytes > self._marks.low:
                self._used -= self._evictable.popitem(last=False)[1]
        stored = max(0, int(min(new_bytes, self._marks.high - self._used)))
        self._used += stored
        (self._kept if self._is_pinned(url) else self._evictable)[url] = before + stored
