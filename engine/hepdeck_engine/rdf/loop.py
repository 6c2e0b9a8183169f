"""Runs one graph over one chunk after another."""

import pickle
import re
from typing import Any

import ROOT
from ROOT._distrdf.Backends.Utils import clone_action

from hepdeck_engine.chunks import EmptySource
from hepdeck_engine.rdf import partials, snapshots
from hepdeck_engine.rdf.interpreter import collected_errors, support
from hepdeck_engine.tasks import ChunkTask, Graph
from hepdeck_model.errors import RunError

# ROOT reports these and may carry on with the values of an earlier entry, or with a file half written.
_IO_FAULT = re.compile(r"(TBasket|TBranch\w*::(Get\w*Basket|GetEntry|Fill|Write)|T\w*File::|TKey|TTree::Fill|R__unzip)")


class Loop:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        # Where ROOT allows it, the compiled graph is kept and only its input changes. It does not for RNTuple,
        # and its copies of Report and Snapshot crash or refer to the old chunk.
        self._reusable = not graph.is_ntuple and not any(step.name in ("Report", "Snapshot") for step in graph.steps)
        self._head: Any = None
        self._nodes: dict[int, Any] = {}
        self._count: Any = None

    def run(self, task: ChunkTask, start: int, stop: int) -> list[Any]:
        """The partial result of each wanted step."""
        with collected_errors() as errors:
            try:
                results = self._run(task, start, stop)
                seen = self._count.GetValue()
                fault = None if seen == stop - start else f"ROOT read {seen} of its {stop - start} entries."
            except ROOT.std.exception as error:
                fault = str(error.what()).strip()
        if fault or any(map(_IO_FAULT.match, errors)):
            raise RunError("\n".join([fault or "reading or writing failed.", *errors[:10]]))
        if not self._reusable:
            self._head, self._nodes, self._count = None, {}, None
        return results

    def _run(self, task: ChunkTask, start: int, stop: int) -> list[Any]:
        wanted = [step for step in self._graph.steps if step.wanted]
        if self._head is None:
            self._head = self._new_head(task, start, stop)
            self._book(task)
        else:
            self._point(self._head, task, start, stop)
            self._count = clone_action(self._count, 0)
            for step in wanted:
                self._nodes[step.id] = clone_action(self._nodes[step.id], 0)
        support().gEntryOffset = task.offset
        ROOT.Internal.RDF.TriggerRun(ROOT.RDF.AsRNode(self._head))
        return [
            [_part_of(pickle.loads(step.arguments)[0], task)]
            if step.name == "Snapshot"
            else partials.take(step.name, self._nodes[step.id])
            for step in wanted
        ]

    def _new_head(self, task: ChunkTask, start: int, stop: int) -> Any:
        source = task.source
        if isinstance(source, EmptySource):
            head = ROOT.RDataFrame(source.entries)
        elif self._graph.is_ntuple:
            return ROOT.Internal.RDF.FromRNTuple(source.name, [source.url], (start, stop))
        else:
            head = ROOT.RDataFrame(source.name, source.url, list(self._graph.default_columns))
        if stop > start:
            self._point(head, task, start, stop)
        return head

    @staticmethod
    def _point(head: Any, task: ChunkTask, start: int, stop: int) -> None:
        if isinstance(task.source, EmptySource):
            ROOT.Internal.RDF.ChangeEmptyEntryRange(ROOT.RDF.AsRNode(head), (start, stop))
            return
        spec = ROOT.RDF.Experimental.RDatasetSpec()
        spec.AddSample(("", [task.source.name], [task.source.url]))
        spec.WithGlobalRange((start, stop))
        ROOT.Internal.RDF.ChangeSpec(ROOT.RDF.AsRNode(head), ROOT.std.move(spec))

    def _book(self, task: ChunkTask) -> None:
        self._count = self._head.Count()
        self._nodes = {0: self._head}
        if self._graph.numbers_entries:
            self._nodes[0] = self._head.Redefine("rdfentry_", "rdfentry_ + hepdeck::gEntryOffset")
        for step in self._graph.steps:
            parent = self._nodes[step.parent]
            args, kwargs = pickle.loads(step.arguments)
            if step.name == "VariationsFor":
                self._nodes[step.id] = ROOT.RDF.Experimental.VariationsFor(parent)
                continue
            if step.name == "Snapshot":
                args = snapshots.lazy_arguments(args, _part_of(args, task))
            elif step.name == "AsNumpy":
                kwargs["lazy"] = True
            self._nodes[step.id] = getattr(parent, step.name)(*args, **kwargs)


def _part_of(snapshot_args: list[Any], task: ChunkTask) -> str:
    return snapshots.Destination.of(snapshot_args[1]).part(task.position, task.part)
