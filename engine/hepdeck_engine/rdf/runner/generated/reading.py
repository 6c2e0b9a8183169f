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

_ROOM = 600_000_000
"""The most bytes that a chunk's decoded columns may take in memory."""
_HEADER = "generated/read_baskets.hxx"


class DeclinedError(Exception):
    """The generated loop cannot take a chunk. The text says why."""


class ChunkReader:
    def __init__(self, graph: Graph, task: ChunkTask, chunk: OpenChunk) -> None:
        # A dataframe over a sample would open the file once more.
        if isinstance(task.source, File) and not task.alignment.friends:
            task = replace(task, source=replace(task.source, sample=None))
        self._task = task
        self._graph = graph
        self._chunk = chunk
        self._unused_head: Any = None
        self._room = _ROOM

    def column_names(self) -> frozenset[str]:
        if self._chunk.tree is not None and not self._task.alignment.friends:
            return frozenset(str(support(_HEADER).ColumnsOfTree(self._chunk.tree)).splitlines())
        self._unused_head = self._head()
        return frozenset(str(support(_HEADER).ColumnsOf(self._unused_head)).splitlines())

    def read(self, columns: Sequence[Column]) -> list[Array]:
        began = time.process_time()
        with Prefetching() as prefetching:
            with collected_errors() as errors:
                try:
                    buffers, fault = self._read_baskets(columns) or self._read_entries(columns, prefetching), None
                except Exception as error:
                    if not is_from_cpp(error):
                        raise
                    fault = cause(error)
            raise_for_failed_reads(fault, errors)
            if fault or errors:
                raise DeclinedError(f"A chunk's columns cannot be read into arrays: {fault or errors[0]}")
        arrays = [Array.viewing(column.type, buffers.columns[place], buffers) for place, column in enumerate(columns)]
        if any(array.rows != self._chunk.entries for array in arrays):
            raise DeclinedError("ROOT has read another number of entries than the chunk has.")
        size, seconds = sum(array.size for array in arrays), time.process_time() - began
        self._room -= size
        return [replace(array, seconds=seconds * array.size / size) for array in arrays]

    def _head(self) -> Any:
        head, self._unused_head, chunk = self._unused_head, None, self._chunk
        if head is None:
            head = ROOT.RDF.AsRNode(head_for(self._graph, self._task, chunk.tree, chunk.start, chunk.stop)[0])
        return head

    def _read_baskets(self, columns: Sequence[Column]) -> Buffers | None:
        """Decode whole baskets, where the chunk is a range of one tree and every column is a plain branch of it."""
        source, tree = self._task.source, self._chunk.tree
        is_range = isinstance(source, File) and source.entry_list is None and not self._task.alignment.friends
        if tree is None or not is_range or files.has_friends(tree) or prefetch_of_this_process():
            return None
        cpp, names = support(_HEADER), "\n".join(column.name for column in columns)
        if list(map(column_type, str(cpp.FlatTypesOf(tree, names)).splitlines())) != [each.type for each in columns]:
            return None
        buffers, cpp.gRoomForColumns = Buffers(2 * len(columns)), self._room
        is_read = cpp.ReadBaskets(tree, names, self._chunk.start, self._chunk.stop, buffers.address)
        # After an error, a second try would wait for a dead origin again.
        return buffers if is_read or cpp.ErrorLog.HasErrors() else None

    def _read_entries(self, columns: Sequence[Column], prefetching: Prefetching) -> Buffers:
        cpp, chunk = support("generated/read_entries.hxx"), self._chunk
        node = head = self._head()
        for column in columns:
            if column_type(found := str(head.GetColumnType(column.name))) != column.type:
                raise DeclinedError(
                    f"The column {column.name} is a {column.type} in the first file, and a {found} in another."
                )
        names = [column.name for column in columns if column.name.isidentifier()]
        counts = [cpp.CountAndNoteStart(head, chunk.start, chunk.stop, names)]
        buffers, cpp.gRoomForColumns = Buffers(len(columns)), self._room
        for place, column in enumerate(columns):
            copying = getattr(cpp.Copying[column.type.element], f"{column.type.shape}s")
            node = copying(node, column.name, buffers.address_of(place))
        counts.append(node.Count())
        with prefetching.reading(head, self._task, chunk.start, is_wanted=chunk.tree is not None):
            counts[0].GetValue()
        return buffers
