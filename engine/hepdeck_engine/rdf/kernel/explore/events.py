"""Lists the first events in a histogram's bin, without fetching the others."""

import json
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.dataset import File, Sample
from hepdeck_engine.loop.plan import Axis
from hepdeck_engine.rdf.kernel.booking import check_columns
from hepdeck_engine.rdf.kernel.explore.graph import Target
from hepdeck_engine.rdf.kernel.explore.rebooking import Rebooking, cells
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.samples import running
from hepdeck_engine.rdf.kernel.samples.columns import is_number
from hepdeck_model.errors import InputError
from hepdeck_model.explore.messages import MAX_EVENTS, BinEvents, EventsQuestion
from hepdeck_model.text.urls import redact

_FILE = "hepdeck_file"
_FILE_CODE = f'rdfsampleinfo_.GetI("{_FILE}")'
_EVENT_NUMBERS = ("run", "luminosityBlock", "event")
_MOST_FETCHED = 5000
_MOST_ELEMENTS = 20
_SEARCH_BINS = 2000


def events_in_bin(booking: Rebooking, target: Target, asked: EventsQuestion) -> BinEvents:
    assert target.model
    if not 1 <= asked.bin <= target.model.axis.bins:
        raise InputError(f"The histogram has no bin {asked.bin}.")
    if target.head.in_kernel or any(step.node.in_kernel for step in target.steps):
        raise InputError("Events cannot be listed for a dataframe that runs in the kernel, as it does below a Range.")
    schema = target.schema_after(len(target.steps))
    usual = (target.column, target.weight, *_EVENT_NUMBERS)
    columns = [each for each in usual if each and schema.HasColumn(each)] if asked.columns is None else asked.columns
    columns = list(dict.fromkeys(columns))
    check_columns(schema, "Events", columns)

    opened = _with_numbered_files(_without_skipped_files(booking, target, asked))
    booking.head(target.head, opened)
    low, high = (_lowest_value(target.model.axis, asked.bin + each) for each in (0, 1))
    inside = f"{target.column} >= {low!r} && {target.column} < {high!r}"
    is_scalar = is_number(str(schema.GetColumnType(target.column)))
    frame = Frame(booking.chain(target, asked.settings)[-1]).Filter(
        inside if is_scalar else f"ROOT::VecOps::Any({inside})"
    )
    count, stop = _count_and_stop(frame)
    rows = _rows(frame, stop, columns) if count else []
    return BinEvents(count=count, columns=columns, rows=rows, available=sorted(map(str, schema.GetColumnNames())))


def _lowest_value(axis: Axis, number: int) -> float:
    """Return the least double that ROOT puts in this bin or a later one. Rounding can move it off the bin's edge."""
    if axis.edges:
        return axis.edges[number - 1]
    root_axis, width = ROOT.TAxis(axis.bins, axis.low, axis.up), (axis.up - axis.low) / axis.bins
    below, above = (axis.low + (number - 1 + side) * width for side in (-0.5, 0.5))
    while below < (middle := (below + above) / 2) < above:
        below, above = (middle, above) if root_axis.FindFixBin(middle) < number else (below, middle)
    return above


def _without_skipped_files(booking: Rebooking, target: Target, asked: EventsQuestion) -> OpenedDataset:
    """Entries have no numbers where files may be skipped, so leave out those that the histogram does."""
    opened = target.head.opened
    if not (dataset := opened.dataset).skipped_faults:
        return opened
    histogram = booking.histogram(booking.chain(target, asked.settings)[-1], target)
    skipped = running.compute([histogram])[booking.head(target.head)]
    if not (read := [at for at in range(len(dataset.sources)) if at not in skipped]):
        raise InputError("No file could be read.")
    dataset = replace(
        dataset,
        sources=tuple(dataset.sources[at] for at in read),
        skipped_faults=frozenset(),
        first_parts=None,
        schema_position=read.index(dataset.schema_position) if dataset.schema_position in read else 0,
    )
    return replace(opened, dataset=dataset)


def _with_numbered_files(opened: OpenedDataset) -> OpenedDataset:
    """Put each file's position into its sample's metadata, where DefinePerSample finds it."""

    def numbered(position: int, file: File) -> File:
        sample = file.sample or Sample("", "{}")
        metadata = json.dumps({**(json.loads(sample.metadata) or {}), _FILE: position})
        return replace(file, sample=replace(sample, metadata=metadata))

    sources = (numbered(at, each) if isinstance(each, File) else each for at, each in enumerate(opened.dataset.sources))
    return replace(opened, dataset=replace(opened.dataset, sources=tuple(sources)))


def _count_and_stop(frame: Frame) -> tuple[int, int]:
    """Return the number of entries, and an entry before which there are enough of them but not many more."""
    edges = np.unique(np.concatenate([[0], np.geomspace(1, 2**50, _SEARCH_BINS).round()]))
    while True:
        # Each element is the number of entries before that edge.
        before = np.cumsum(cells(frame.Histo1D(("", "", len(edges) - 1, edges), "rdfentry_").GetValue()))
        count = int(before[-1])
        at = min(int(np.searchsorted(before, min(count, MAX_EVENTS))), len(edges) - 1)
        if before[at] <= _MOST_FETCHED or not at:
            return count, int(edges[at])
        edges = np.unique(np.linspace(edges[at - 1], edges[at], _SEARCH_BINS).round())


def _rows(frame: Frame, stop: int, columns: list[str]) -> list[tuple[str, int, list[str]]]:
    dataset = frame._headnode.opened.dataset
    has_files = isinstance(dataset.sources[0], File)
    first = frame.Filter(f"rdfentry_ < {stop}ull")
    first = first.DefinePerSample(_FILE, _FILE_CODE) if has_files else first.Define(_FILE, "0")
    if not dataset.entry_range:
        first._node.span = (0, stop)  # so that later chunks are not read
    taken = first.AsNumpy(list(dict.fromkeys([_FILE, "rdfentry_", *columns])))
    positions, entries = (taken[each][:MAX_EVENTS].tolist() for each in (_FILE, "rdfentry_"))
    starts = _first_entries(frame._headnode, set(positions) - {0})
    return [
        (
            redact(source.given or source.url) if isinstance(source := dataset.sources[position], File) else "",
            entry - starts.get(position, 0),
            [_shown(taken[column][at]) for column in columns],
        )
        for at, (position, entry) in enumerate(zip(positions, entries, strict=True))
    ]


def _first_entries(head: HeadNode, positions: set[int]) -> dict[int, int]:
    """Return the number that rdfentry_ gives to the first entry of each of these files."""
    whole = replace(head.opened, dataset=replace(head.opened.dataset, entry_range=None))
    frame = Frame(HeadNode(head.frames, whole)).DefinePerSample(_FILE, _FILE_CODE)
    least = {each: frame.Filter(f"{_FILE} == {each}").Min("rdfentry_") for each in positions}
    return {position: int(result.GetValue()) for position, result in least.items()}


def _shown(value: Any) -> str:
    if isinstance(value, Number | np.generic | str | ROOT.std.string) or not hasattr(value, "__len__"):
        return str(value)
    elements = np.asarray(value) if hasattr(value, "__array_interface__") else value
    shown = [_shown(elements[at]) for at in range(min(len(elements), _MOST_ELEMENTS))]
    return f"[{', '.join(shown)}{', …' * (len(elements) > _MOST_ELEMENTS)}]"
