"""Lays cached byte ranges over a file's columns. Does no I/O."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from hepdeck_cache.columns import Column, Layout, Piece
from hepdeck_cache.tier import Ranges
from hepdeck_model.contents import CachedColumn


def union(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: Ranges = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif start < stop:
            merged.append((start, stop))
    return merged


def overlap(cached: Ranges, wanted: Iterable[tuple[int, int]]) -> int:
    """The bytes that both hold."""
    total = 0
    for start, stop in wanted:
        index = bisect_right(cached, start, key=lambda each: each[1])
        while index < len(cached) and cached[index][0] < stop:
            total += min(stop, cached[index][1]) - max(start, cached[index][0])
            index += 1
    return total


def needed(layout: Layout, columns: Sequence[Column]) -> Ranges:
    """What a loop over `columns` reads, apart from the file's header."""
    pieces = [layout.record, *(piece for column in columns for piece in (*column.pieces, *column.needs))]
    return union(piece[:2] for piece in pieces)


def cached_column(layout: Layout, column: Column, cached: Ranges) -> CachedColumn:
    written = max((piece.end_entry for piece in column.pieces), default=0)
    rest = Piece(layout.record.start, layout.record.stop, written, layout.entries)
    missing = union(
        piece[2:] for piece in (*column.pieces, rest) if overlap(cached, [piece[:2]]) < piece.stop - piece.start
    )
    edges = [0, *(edge for gap in missing for edge in gap), layout.entries]
    return CachedColumn(
        name=column.name,
        type=column.type,
        bytes=column.size,
        bytes_cached=overlap(cached, (piece[:2] for piece in column.pieces)),
        entries=union(zip(edges[::2], edges[1::2], strict=True)),
    )
