"""Runs one graph over one chunk.

The graph is booked anew for each chunk. That takes milliseconds, since ROOT keeps what it has compiled, and lets
every file have its own schema.
"""

import pickle
import re
from typing import Any

import ROOT

from hepdeck_engine.chunks import EmptySource
from hepdeck_engine.rdf import partials, snapshots
from hepdeck_engine.rdf.interpreter import cause, collected_errors, support
from hepdeck_engine.tasks import ChunkTask, Graph, Step
from hepdeck_model.errors import RunError

# ROOT reports these and may carry on with the values of an earlier entry, or with a file half written.
_IO_FAULT = re.compile(r"TBasket|TBranch\w*::(Get\w*Basket|GetEntry|Fill|Write)|T\w*File::|TKey|TTree::Fill|R__unzip")


def run_loop(graph: Graph, task: ChunkTask, tree: Any, start: int, stop: int) -> list[Any]:
    """The partial result of each wanted step. `tree` is the chunk's open TTree, if it has one."""
    with collected_errors() as errors:
        try:
            head = _head(graph, task, tree, start, stop)
            nodes = {0: head}
            if graph.numbers_entries:
                support().gEntryOffset = task.offset
                nodes[0] = head.Redefine("rdfentry_", "rdfentry_ + hepdeck::gEntryOffset")
            for step in graph.steps:
                nodes[step.id] = _book(step, nodes[step.parent], task)
            seen = head.Count().GetValue()
            fault = None if seen == stop - start else f"ROOT read {seen} of its {stop - start} entries."
        except (TypeError, ROOT.std.exception) as error:
            fault = cause(error)
    if fault or any(map(_IO_FAULT.match, errors)):
        raise RunError("\n".join([fault or "reading or writing failed.", *errors[:10]]))
    return [
        [_part(step, task)] if step.name == "Snapshot" else partials.take(step.name, nodes[step.id])
        for step in graph.steps
        if step.wanted
    ]


def _head(graph: Graph, task: ChunkTask, tree: Any, start: int, stop: int) -> Any:
    source = task.source
    if isinstance(source, EmptySource):
        head = ROOT.RDataFrame(source.entries)
        ROOT.Internal.RDF.ChangeEmptyEntryRange(ROOT.RDF.AsRNode(head), (start, stop))
    elif tree is not None:
        head = ROOT.RDataFrame(tree, list(graph.default_columns))
        if stop > start:
            ROOT.Internal.RDF.ChangeBeginAndEndEntries(ROOT.RDF.AsRNode(head), start, stop)
    elif stop > start:
        head = ROOT.Internal.RDF.FromRNTuple(source.name, [source.url], (start, stop))
    else:
        head = _without_entries(ROOT.RDataFrame(source.name, source.url))
    return head


def _without_entries(ntuple: Any) -> Any:
    """ROOT crashes in a loop over an empty RNTuple, so this stands in for one, with the same columns."""
    head = ROOT.RDataFrame(0)
    for column in map(str, ntuple.GetColumnNames()):
        if column.isidentifier():
            head = head.Define(column, f"using Column = {ntuple.GetColumnType(column)}; return Column{{}};")
    return head


def _book(step: Step, parent: Any, task: ChunkTask) -> Any:
    if step.name == "VariationsFor":
        return ROOT.RDF.Experimental.VariationsFor(parent)
    args, kwargs = pickle.loads(step.arguments)
    if step.name == "Snapshot":
        args = snapshots.lazy_arguments(args, _part(step, task))
    elif step.name == "AsNumpy":
        kwargs["lazy"] = True
    return getattr(parent, step.name)(*args, **kwargs)


def _part(snapshot: Step, task: ChunkTask) -> str:
    args, _ = pickle.loads(snapshot.arguments)
    return snapshots.Destination.of(args[1]).part(task.position, task.part)
