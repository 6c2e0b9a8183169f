"""Runs one graph over one chunk, in RDataFrame's own loop.

The graph is booked anew for each chunk. That takes milliseconds, since ROOT keeps what it has compiled, and lets
every file have its own schema.
"""

import pickle
import re
import time
from dataclasses import dataclass
from functools import reduce
from typing import Any

import ROOT

from hepdeck_cache.root_handlers import with_user_locations
from hepdeck_engine import packing
from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import with_code
from hepdeck_engine.rdf import partial_results
from hepdeck_engine.rdf.interpreter import cause, collected_errors, is_from_cpp, support
from hepdeck_engine.rdf.runner import sample_info, snapshots, taken_columns
from hepdeck_engine.rdf.runner.chunk_frame import OpenChunk, head_for, listed
from hepdeck_engine.rdf.runner.expression_errors import check_columns, explained, guarded_code
from hepdeck_engine.rdf.runner.prefetching import Prefetching
from hepdeck_engine.read_errors import ReadError, reports_failed_read
from hepdeck_engine.tasks import TRANSFORMATIONS, ChunkTask, Graph, Step
from hepdeck_model.errors import RunError

# ROOT reports these and may carry on, with a file half written.
_OTHER_IO_FAULT = re.compile(r"(?m)^(TBasket|TBranch\w*::(Fill|Write)|T\w*File::|TKey|TTree::Fill)")


@dataclass(frozen=True)
class LoopResult:
    results: dict[int, bytes]
    """The pickled partial result of each wanted step."""
    compile_seconds: float
    """The CPU time that went by before the first entry."""


def run_loop(graph: Graph, task: ChunkTask, chunk: OpenChunk) -> LoopResult:
    began, start, stop = time.process_time(), chunk.start, chunk.stop
    if any(step.name == "DefinePerSample" for step in graph.steps):
        sample_info.describe_open_file(task, chunk.source_entries, is_ntuple=graph.is_ntuple)
    with Prefetching() as prefetching:
        with collected_errors() as errors:
            try:
                head, expected = head_for(graph, task, chunk.tree, start, stop)
                # Booked before the user's actions, so that the count is the first to see an entry.
                count = support("loop.hxx").CountAndNoteStart(ROOT.RDF.AsRNode(head), start, stop, _columns_read(graph))
                nodes = _book_all(graph, task, head)
                with prefetching.reading(head, task, start, is_wanted=chunk.tree is not None and stop > start):
                    seen = count.GetValue()
                fault = None if seen == expected else f"ROOT read {seen} of its {expected} entries."
            except Exception as error:
                if not is_from_cpp(error):
                    raise
                fault = explained(cause(error), graph, task, _last_entry(task, start, stop))
        _raise_for(fault, errors)
    return _taken(graph, task, nodes, began)


def run_loop_over(graph: Graph, task: ChunkTask, head: Any, entries: int) -> LoopResult:
    """Run the loop over a dataframe that reads no file."""
    began = time.process_time()
    count = support("loop.hxx").CountAndNoteStart(head, 0, entries, [])
    nodes = _book_all(graph, task, head)
    count.GetValue()
    return _taken(graph, task, nodes, began)


def raise_for_failed_reads(fault: str | None, errors: list[str]) -> None:
    if reports_failed_read("\n".join([fault or "", *errors])):
        raise ReadError(_report(fault, errors))


def _taken(graph: Graph, task: ChunkTask, nodes: dict[int, Any], began: float) -> LoopResult:
    steps, results = {step.id: step for step in graph.steps}, {}
    for step in (step for step in graph.steps if step.wanted):
        result: Any
        if step.name == "Snapshot":
            result = snapshots.take(nodes[step.id], step, task)
        elif step.name == "Take":
            result = taken_columns.take(nodes[step.id])
        else:
            result = partial_results.take(step, steps.get(step.parent), nodes[step.id])
        results[step.id] = packing.dumps(result)
    return LoopResult(results, max(0.0, support("loop.hxx").gFirstEntryCpu - began))


def _raise_for(fault: str | None, errors: list[str]) -> None:
    raise_for_failed_reads(fault, errors)
    if fault or _OTHER_IO_FAULT.search("\n".join(errors)):
        raise RunError(_report(fault, errors))


def _report(fault: str | None, errors: list[str]) -> str:
    return with_user_locations("\n".join([fault or "reading or writing failed.", *errors[:10]]))


def _columns_read(graph: Graph) -> list[str]:
    """Return the input columns that the graph reads, perhaps among other names.

    The list is empty for a graph with a Snapshot or an Apply, whose reading is left wholly to ROOT.
    """
    if any(step.name in ("Snapshot", "Apply") for step in graph.steps):
        return []
    read, defined = set[str](), set[str]()
    for step in graph.steps:
        args, _ = pickle.loads(step.arguments)
        if step.name in ("Define", "Redefine", "DefinePerSample", "Alias"):
            defined.update(map(str, args[:1]))
        if step.expression:
            read.update(column.name for column in step.expression.columns)
        elif step.wanted:
            read.update(text for text in args if isinstance(text, str))
    return sorted(name for name in read - defined if name.isidentifier())


def _last_entry(task: ChunkTask, start: int, stop: int) -> int:
    """Return the entry at which the loop has stopped, as users count: from 0 in each file."""
    source, index = task.source, max(0, support("loop.hxx").gEntriesBegun - 1)
    is_listed = isinstance(source, File) and source.entry_list is not None and not task.reads_nothing
    entries = listed(source, start, stop) if is_listed and isinstance(source, File) else range(start, stop + 1)
    return int(entries[index])


def _book_all(graph: Graph, task: ChunkTask, head: Any) -> dict[int, Any]:
    top = head.Filter("false") if task.reads_nothing else head
    if graph.numbers_entries:
        support().gEntryOffset = task.alignment.offset - task.alignment.entries_before
        top = top.Redefine("rdfentry_", "rdfentry_ + hepdeck::gEntryOffset")
    nodes = {0: top}
    has_variations = any(step.name in ("Vary", "Apply") for step in graph.steps)
    # Transformations go in the order of their booking, which is that of a report's filters.
    for step in graph.steps:
        if step.name in TRANSFORMATIONS:
            nodes[step.id] = _transform(step, nodes[step.parent])
            if has_variations and step.name == "DefinePerSample":
                nodes[step.id] = _fit_for_variations(nodes[step.id], step)
    for step in graph.steps:
        if step.name not in TRANSFORMATIONS:
            # Only a report on the head itself covers the filters of every branch.
            parent = head if (step.name, step.parent) == ("Report", 0) else nodes[step.parent]
            nodes[step.id] = _book_action(step, parent, task)
    return nodes


def _transform(step: Step, parent: Any) -> Any:
    args, kwargs = pickle.loads(step.arguments)
    if step.name == "Apply":
        node = ROOT.RDF.AsRNode(parent)
        returned = reduce(getattr, args[0].split("::"), ROOT)(node, *args[1:])
        return node if returned is None else returned
    if step.expression:
        code = guarded_code(step.name, step.expression)
        if step.name == "DefinePerSample":
            code = sample_info.seeing_whole_sample(code)
        else:
            check_columns(step.expression, parent)
        args, kwargs = with_code(step.name, args, kwargs, code)
    return getattr(parent, step.name)(*args, **kwargs)


def _book_action(step: Step, parent: Any, task: ChunkTask) -> Any:
    if step.name == "VariationsFor":
        # A copy of a histogram that a directory has once held searches all of ROOT's lists as it is destroyed.
        with ROOT.TDirectory.TContext(ROOT.nullptr):
            return ROOT.RDF.Experimental.VariationsFor(parent)
    if step.name == "Snapshot":
        return snapshots.book(parent, step, task)
    args, kwargs = pickle.loads(step.arguments)
    if step.name == "Take":
        return taken_columns.book(parent, *args)
    kwargs.pop("has_labels", None)
    if template := kwargs.pop("template", None):
        return getattr(parent, step.name)[template](*args, **kwargs)
    if step.name == "AsNumpy":
        kwargs["lazy"] = True
    ROOT.TH1.SetDefaultSumw2(step.default_sumw2)
    return getattr(parent, step.name)(*args, **kwargs)


def _fit_for_variations(node: Any, per_sample: Step) -> Any:
    """Redefine a per-sample column as a copy of itself. ROOT aborts if a varied column reads the original."""
    args, kwargs = pickle.loads(per_sample.arguments)
    column = str(args[0] if args else kwargs["name"])
    return node.Redefine(column, column)
