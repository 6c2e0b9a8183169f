"""Computes which columns and entries of a file are covered by its cached byte ranges. Does no I/O."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from hepdeck_cache.columns import Column, Extent, TreeLayout
from hepdeck_cache.tier import Ranges
from hepdeck_model.contents import CachedColumn


def union(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """Return the ranges sorted, with those that touch or overlap merged, and without empty ones."""
    merged: Ranges = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif start < stop:
            merged.append((start, stop))
    return merged


def overlap(cached: Ranges, wanted: Iterable[tuple[int, int]]) -> int:
    """Return the number of bytes that are in both `cached` and `wanted`."""
    total = 0
    for start, stop in wanted:
        index = bisect_right(cached, start, key=lambda each: each[1])
        while index < len(cached) and cached[index][0] < stop:
            total += min(stop, cached[index][1]) - max(start, cached[index][0])
            index += 1
    return total


def needed(layout: TreeLayout, columns: Sequence[Column]) -> Ranges:
    """Return the byte ranges that an event loop over `columns` reads, apart from the file's header."""
    extents = [layout.record, *(extent for column in columns for extent in (*column.extents, *column.lengths))]
    return union(extent[:2] for extent in extents)


def cached_column(layout: TreeLayout, column: Column, cached: Ranges) -> CachedColumn:
    written = max((extent.end_entry for extent in column.extents), default=0)
    rest = Extent(layout.record.start, layout.record.stop, written, layout.entries)
    missing = union(
        extent[2:] for extent in (*column.extents, rest) if overlap(cached, [extent[:2]]) < extent.stop - extent.start
    )
    edges = [0, *(edge for gap in missing for edge in gap), layout.entries]
    has_record = overlap(cached, [rest[:2]]) == rest.stop - rest.start
    return CachedColumn(
        name=column.name,
        type=column.type,
        bytes=column.size,
        bytes_cached=overlap(cached, (extent[:2] for extent in column.extents)) + column.embedded * has_record,
        entries=union(zip(edges[::2], edges[1::2], strict=True)),
    )
