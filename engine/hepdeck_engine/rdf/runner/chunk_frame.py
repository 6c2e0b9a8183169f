"""Makes the RDataFrame that reads one chunk."""

from dataclasses import replace
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.dataset import EmptySource, File
from hepdeck_engine.rdf.dataset_spec import spec_of
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.origins import ntuple_url
from hepdeck_engine.tasks import ChunkTask, Graph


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
