"""Reads a chunk's columns from its file into flat arrays."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import ROOT

from hepdeck_cache.prefetch.tier import prefetch_of_this_process
from hepdeck_engine.dataset import File
from hepdeck_engine.loop.column_types import column_type
from hepdeck_engine.loop.plan import Column
from hepdeck_engine.rdf import files
from hepdeck_engine.rdf.interpreter import cause, collected_errors, is_from_cpp, support
from hepdeck_engine.rdf.runner.chunk_frame import OpenChunk, head_for
from hepdeck_engine.rdf.runner.event_loop import raise_for_failed_reads
from hepdeck_engine.rdf.runner.prefetching import Prefetching
from hepdeck_engine.runner.arrays import Array, Buffers
from hepdeck_engine.tasks import ChunkTask, Graph

ROOM = 600_000_000
"""The most bytes that a chunk's decoded columns may take in memory."""
_HEADER = "generated/read_columns.hxx"


class DeclinedError(Exception):
    """The generated loop cannot take a chunk. The text says why."""


def names_of_columns(graph: Graph, task: ChunkTask, chunk: OpenChunk) -> frozenset[str]:
    head, _ = head_for(graph, task, chunk.tree, chunk.start, chunk.stop)
    return frozenset(str(support(_HEADER).ColumnsOf(ROOT.RDF.AsRNode(head))).splitlines())


def read(graph: Graph, task: ChunkTask, chunk: OpenChunk, columns: Sequence[Column], room: int) -> list[Array]:
    began = time.process_time()
    with Prefetching() as prefetching:
        with collected_errors() as errors:
            try:
                buffers = _read_baskets(task, chunk, columns, room) or _read_entries(
                    graph, task, chunk, columns, room, prefetching
                )
                fault = None
            except Exception as error:
                if not is_from_cpp(error):
                    raise
                fault = cause(error)
        raise_for_failed_reads(fault, errors)
        if fault or errors:
            raise DeclinedError(f"A chunk's columns cannot be read into arrays: {fault or errors[0]}")
    arrays = [Array.viewing(column.type, buffers.columns[place], buffers) for place, column in enumerate(columns)]
    if any(array.rows != chunk.entries for array in arrays):
        raise DeclinedError("ROOT has read another number of entries than the chunk has.")
    seconds_per_byte = (time.process_time() - began) / sum(array.size for array in arrays)
    return [replace(array, seconds=array.size * seconds_per_byte) for array in arrays]


def _read_baskets(task: ChunkTask, chunk: OpenChunk, columns: Sequence[Column], room: int) -> Buffers | None:
    """Decode whole baskets, where the chunk is a range of one tree and every column is a plain branch of it."""
    is_range = isinstance(task.source, File) and task.source.entry_list is None and not task.alignment.friends
    if chunk.tree is None or not is_range or files.has_friends(chunk.tree) or prefetch_of_this_process():
        return None
    cpp, names = support(_HEADER), "\n".join(column.name for column in columns)
    if list(map(column_type, str(cpp.FlatTypesOf(chunk.tree, names)).splitlines())) != [each.type for each in columns]:
        return None
    buffers, cpp.gRoomForColumns = Buffers(2 * len(columns)), room
    is_read = cpp.ReadBaskets(chunk.tree, names, chunk.start, chunk.stop, buffers.address)
    return buffers if is_read or cpp.ErrorLog.HasErrors() else None  # a second try would wait for a dead origin again


def _read_entries(
    graph: Graph, task: ChunkTask, chunk: OpenChunk, columns: Sequence[Column], room: int, prefetching: Prefetching
) -> Buffers:
    cpp = support(_HEADER)
    head, _ = head_for(graph, task, chunk.tree, chunk.start, chunk.stop)
    node: Any = ROOT.RDF.AsRNode(head)
    names = [column.name for column in columns if column.name.isidentifier()]
    first = cpp.CountAndNoteStart(node, chunk.start, chunk.stop, names)
    buffers, cpp.gRoomForColumns = Buffers(len(columns)), room
    for place, column in enumerate(columns):
        if column_type(found := str(head.GetColumnType(column.name))) != column.type:
            raise DeclinedError(
                f"The column {column.name} is a {column.type} in the first file, and a {found} in another."
            )
        copying = getattr(cpp.Copying[column.type.element], f"{column.type.shape}s")
        node = copying(node, column.name, buffers.address_of(place))
    last = node.Count()
    with prefetching.reading(head, task, chunk.start, is_wanted=chunk.tree is not None):
        first.GetValue(), last.GetValue()
    return buffers
