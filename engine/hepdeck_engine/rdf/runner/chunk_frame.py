"""Finds a chunk's entries in its open file, and makes the RDataFrame that reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import ROOT

from hepdeck_engine import chunks
from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.rdf.dataset_spec import spec_of
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.origins import ntuple_url
from hepdeck_engine.tasks import ChunkTask, Graph, Outcome


@dataclass(frozen=True)
class OpenChunk:
    tree: Any
    """The open TTree, if the source has one."""
    source_entries: int
    outcome: Outcome
    """The chunk's place in its source, and the identity of its file."""

    @classmethod
    def of(cls, task: ChunkTask, tree: Any, boundaries: Sequence[int], about_file: Outcome) -> Self:
        parts = task.parts or chunks.count_parts(boundaries, task.min_parts)
        start, stop = _entry_range(task, boundaries, parts)
        entries = stop - start
        if isinstance(task.source, File) and task.source.entry_list is not None:
            entries = len(listed(task.source, start, stop))
        if task.reads_nothing:
            start, stop, entries = 0, min(1, boundaries[-1]), 0  # an empty range would mean the whole file
        elif not entries:
            start = stop = 0
        return cls(tree, boundaries[-1], replace(about_file, start=start, stop=stop, entries=entries, parts=parts))

    @property
    def start(self) -> int:
        return self.outcome.start

    @property
    def stop(self) -> int:
        return self.outcome.stop

    @property
    def entries(self) -> int:
        return self.outcome.entries


def _entry_range(task: ChunkTask, boundaries: Sequence[int], parts: int) -> tuple[int, int]:
    start, stop = chunks.entry_range(boundaries, task.part, parts)
    offset = task.alignment.offset
    if task.entry_range:
        start, stop = max(start, task.entry_range[0] - offset), min(stop, task.entry_range[1] - offset)
    start, stop = chunks.narrowed(boundaries, start, max(start, stop), task.halves)
    return (start, stop) if task.needs(start, stop) else (0, 0)


def head_for(graph: Graph, task: ChunkTask, tree: Any, start: int, stop: int) -> tuple[Any, int]:
    """Return the chunk's RDataFrame and its expected entry count. `tree` is the chunk's open TTree, if it has one."""
    source = task.source
    if isinstance(source, File) and tree is None:
        source = replace(source, url=ntuple_url(source.url))
    if isinstance(source, EmptySource):
        head = ROOT.RDataFrame(source.entries)
        ROOT.Internal.RDF.ChangeEmptyEntryRange(ROOT.RDF.AsRNode(head), (start, stop))
    elif stop == start and tree is None:
        head = _without_entries(ROOT.RDataFrame(source.name, source.url))
    elif source.sample or task.alignment.friends:
        spec = spec_of(source, task.alignment)
        if stop > start:
            spec.WithGlobalRange((task.alignment.entries_before + start, task.alignment.entries_before + stop))
        head = ROOT.RDataFrame(spec)
    elif tree is None:
        head = ROOT.Internal.RDF.FromRNTuple(source.name, [source.url], (start, stop))
    elif source.entry_list is not None and not task.reads_nothing:
        entries = listed(source, start, stop)
        support().SetEntryList(tree, entries, len(entries))
        return ROOT.RDataFrame(tree, list(graph.default_columns)), len(entries)
    else:
        head = ROOT.RDataFrame(tree, list(graph.default_columns))
        if stop > start:
            ROOT.Internal.RDF.ChangeBeginAndEndEntries(ROOT.RDF.AsRNode(head), start, stop)
    return head, stop - start


def listed(file: File, start: int, stop: int) -> Any:
    entries = np.frombuffer(file.entry_list or b"", dtype=np.longlong)
    return entries[(entries >= start) & (entries < stop)]


def _without_entries(ntuple: Any) -> Any:
    """Return an empty dataframe with the RNTuple's columns. ROOT crashes in a loop over an empty RNTuple."""
    head = ROOT.RDataFrame(0)
    for column in map(str, ntuple.GetColumnNames()):
        if column.isidentifier():
            head = head.Define(column, f"using Column = {ntuple.GetColumnType(column)}; return Column{{}};")
    return head
