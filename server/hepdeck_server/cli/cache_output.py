"""How `hepdeck cache` prints. Names in a shared cache come from other users, so they are always escaped."""

import sys
import time
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

from hepdeck_model.contents import CachedFile, ColumnMap, Coverage, TierUsage
from hepdeck_model.facility.jobs import Pin
from hepdeck_model.shape import Shape
from hepdeck_model.text.durations import format_duration
from hepdeck_model.text.sizes import format_size

_SHOWN_RANGES = 4


def escaped(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def with_progress[T](items: Iterable[T], description: str) -> Iterable[T]:
    """Iterate over `items`, with a progress bar if standard error is a terminal."""
    return track(items, description, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def json_list(shapes: Iterable[Shape]) -> None:
    """Print a JSON list with one object on each line, each as soon as it is available."""
    opening = "["
    for shape in shapes:
        sys.stdout.write(f"{opening}\n{shape.model_dump_json()}")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def files(found: Sequence[CachedFile]) -> None:
    now, has_kinds = time.time(), len({file.kind for file in found}) > 1
    rows = [
        {
            "Size": _size(file.size),
            "Cached": _size(file.bytes_cached),
            "Hits": file.hits,
            "Last use": file.last_use and f"{format_duration(now - file.last_use)} ago",
            "Tier": file.kind if has_kinds else None,
            "Node": file.node,
            "State": "orphan" if file.orphan else "pinned" if file.pinned else None,
            "URL": file.url,
        }
        for file in found
    ]
    _table(rows)


def pins(found: Sequence[Pin]) -> None:
    if not found:
        print("Nothing is pinned.")
        return
    _table(
        [
            {
                "Size": _size(each.bytes or None),
                "Owner": each.owner,
                "Group": each.group,
                "Node": each.node,
                "URL": each.url,
            }
            for each in found
        ]
    )


def usage(tiers: Sequence[TierUsage]) -> None:
    rows = [
        {
            "Tier": tier.kind,
            "Files": tier.files,
            "Used": _size(tier.bytes_used),
            "Pinned": _size(tier.bytes_pinned),
            "Low": _size(tier.low_watermark),
            "Limit": _size(tier.limit),
            "Hit": _size(tier.bytes_hit),
            "Missed": _size(tier.bytes_missed),
            "Where": tier.node or tier.location,
        }
        for tier in tiers
    ]
    _table(rows)


def column_map(mapped: ColumnMap) -> None:
    cached = [column for column in mapped.columns if column.entries or column.bytes_cached]
    print(escaped(f"{mapped.url}: {mapped.tree} has {mapped.entries:,} entries."))
    print(f"{len(cached)} of its {len(mapped.columns)} columns are cached, wholly or in part.")
    rows = [
        {
            "Column": column.name,
            "Size": _size(column.bytes),
            "Cached": f"{column.share:.0%}",
            "Entries": _ranges(column.entries, mapped.entries),
        }
        for column in cached
    ]
    _table(rows)


def coverage(covered: Coverage) -> None:
    rows = [
        {"Needed": _size(file.bytes), "Cached": f"{file.share:.0%}", "Where": ", ".join(file.nodes), "URL": file.url}
        for file in covered.files
    ]
    _table(rows)
    print(f"{_size(covered.bytes_cached)} of {_size(covered.bytes)} are cached: {covered.share:.1%}.")
    for place, size in covered.nodes.items():
        print(escaped(f"  {_size(size)} in {place}"))


def _ranges(ranges: Sequence[tuple[int, int]], entries: int) -> str:
    if list(ranges) == [(0, entries)]:
        return "all"
    more = f" and {len(ranges) - _SHOWN_RANGES} more" if len(ranges) > _SHOWN_RANGES else ""
    return ", ".join(f"{start}-{stop - 1}" for start, stop in ranges[:_SHOWN_RANGES]) + more or "none whole"


def _size(size: int | None) -> str | None:
    return None if size is None else format_size(size)


def _table[V](rows: Sequence[dict[str, V]]) -> None:
    """Print `rows` as a table, without the columns in which no row has a value."""
    if not rows:
        return
    headings = [heading for heading in rows[0] if any(row[heading] is not None for row in rows)]
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("" if row[heading] is None else escaped(str(row[heading])) for heading in headings))
    # In a pipe, a row stays one line.
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000).print(table)
