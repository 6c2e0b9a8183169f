"""Runs one graph over one chunk.

The graph is booked anew for each chunk. That takes milliseconds, since ROOT keeps what it has compiled, and lets
every file have its own schema.
"""

import pickle
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ROOT

from hepdeck_cache.steering import as_named
from hepdeck_engine.faults import ReadError, tells_of_failed_read
from hepdeck_engine.mentions import names_read
from hepdeck_engine.rdf import origins, partials, snapshots
from hepdeck_engine.rdf.heads import head_for
from hepdeck_engine.rdf.interpreter import cause, collected_errors, support
from hepdeck_engine.rdf.prefetching import Prefetching
from hepdeck_engine.tasks import ChunkTask, Graph, Step
from hepdeck_model.errors import RunError

# ROOT reports these and may carry on, with a file half written.
_OTHER_IO_FAULT = re.compile(r"(?m)^(TBasket|TBranch\w*::(Fill|Write)|T\w*File::|TKey|TTree::Fill)")


@dataclass(frozen=True)
class Looped:
    results: list[Any]
    """The partial result of each wanted step."""
    entries: int
    first_entry_cpu: float
    """The process's CPU time at the first entry; 0 if there was none."""


type Booker = Callable[[Any, Mapping[int, Any]], None]
"""Books something of its own, given the head and the transformations by their ids."""


def run_loop(graph: Graph, task: ChunkTask, tree: Any, start: int, stop: int, first: Booker | None = None) -> Looped:
    """What `first` books sees each entry before the graph's actions do."""
    with Prefetching() as prefetching:
        with collected_errors() as errors:
            try:
                head, expected = head_for(graph, task, tree, start, stop)
                # Before the user's actions, so that it is the first to see an entry.
                count = support("loop.hxx").CountAndNoteStart(ROOT.RDF.AsRNode(head), start, stop, names_read(graph))
                nodes = _book_all(graph, task, head, first)
                with prefetching.reading(head, task, start, is_wanted=tree is not None and stop > start):
                    seen = count.GetValue()
                fault = None if seen == expected else f"ROOT read {seen} of its {expected} entries."
            except (TypeError, ROOT.std.exception) as error:
                fault = cause(error)
        _raise_for(fault, errors)
    results = [
        snapshots.take(nodes[step.id], step, task)
        if step.name == "Snapshot"
        else partials.take(step.name, nodes[step.id])
        for step in graph.steps
        if step.wanted
    ]
    return Looped(results, 0 if task.reads_nothing else seen, support("loop.hxx").gFirstEntryCpu)


def _raise_for(fault: str | None, errors: list[str]) -> None:
    report = as_named("\n".join([fault or "reading or writing failed.", *errors[:10]]))
    everything = "\n".join([fault or "", *errors])
    if tells_of_failed_read(everything):
        raise ReadError(report)
    if fault or _OTHER_IO_FAULT.search(everything):
        raise RunError(report)


def _book_all(graph: Graph, task: ChunkTask, head: Any, first: Booker | None) -> dict[int, Any]:
    top = head.Filter("false") if task.reads_nothing else head
    if graph.numbers_entries:
        support().gEntryOffset = task.alignment.offset - task.alignment.entries_before
        top = top.Redefine("rdfentry_", "rdfentry_ + hepdeck::gEntryOffset")
    nodes = {0: top}
    above_actions = {step.parent for step in graph.steps if step.name != "VariationsFor"}
    has_variations = any(step.name == "Vary" for step in graph.steps)
    for step in graph.steps:
        if step.id in above_actions:
            nodes[step.id] = _book(step, nodes[step.parent], task, is_ntuple=graph.is_ntuple)
            if has_variations and step.name == "DefinePerSample":
                nodes[step.id] = _fit_for_variations(nodes[step.id], step)
    if first:
        first(head, nodes)
    for step in [step for step in graph.steps if step.id not in nodes]:
        # Only a report on the head itself covers the filters of every branch.
        parent = head if (step.name, step.parent) == ("Report", 0) else nodes[step.parent]
        nodes[step.id] = _book(step, parent, task, is_ntuple=graph.is_ntuple)
    return nodes


def _book(step: Step, parent: Any, task: ChunkTask, *, is_ntuple: bool) -> Any:
    if step.name == "VariationsFor":
        return ROOT.RDF.Experimental.VariationsFor(parent)
    if step.name == "Snapshot":
        return snapshots.book(parent, step, task)
    args, kwargs = pickle.loads(step.arguments)
    if step.name == "AsNumpy":
        kwargs["lazy"] = True
    elif step.name == "DefinePerSample" and is_ntuple:
        args, kwargs = origins.with_own_name(task.source, args, kwargs)
    return getattr(parent, step.name)(*args, **kwargs)


def _fit_for_variations(node: Any, per_sample: Step) -> Any:
    """ROOT aborts where something varied reads a per-sample column, such as a weight. It can read a copy."""
    args, kwargs = pickle.loads(per_sample.arguments)
    column = str(args[0] if args else kwargs["name"])
    return node.Redefine(column, column)
