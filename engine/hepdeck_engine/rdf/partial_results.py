"""Partial results: taken from finished actions, merged, and turned into what the user gets.

ROOT merges two results. Only the cases that it gets wrong, and those that are not C++ objects, are handled here.
"""

import pickle
from functools import partial, reduce
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.tasks import Graph
from hepdeck_model.errors import RunError

_MOMENTS = ("Mean", "StdDev")

type _Cuts = list[tuple[str, int, int]]
"""Each named filter, with the entries that passed it and those that it saw."""


def unpacked(packed: bytes) -> list[Any]:
    return list(map(pickle.loads, pickle.loads(packed)))


def merge_packed(graph: Graph, inputs: list[bytes]) -> bytes:
    """Merge the partial results of tasks, which are in dataset order."""
    filled = [result for result in inputs if result]
    if len(filled) <= 1:
        return b"".join(filled)
    # Histograms must not become the property of whatever file the user has open.
    with ROOT.TDirectory.TContext(ROOT.nullptr):
        return pickle.dumps(list(map(pickle.dumps, reduce(partial(merge, graph), map(unpacked, filled)))))


def take(name: str, promise: Any) -> Any:
    if name == "AsNumpy":
        return [{column: np.array(values) for column, values in promise.GetValue().items()}]
    if name == "Report":
        return [(str(cut.GetName()), cut.GetPass(), cut.GetAll()) for cut in promise.GetValue()]
    return ROOT.Detail.RDF.GetMergeableValue(promise)


def merge(graph: Graph, ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Merge two lists that hold a result for each wanted step, and use both up. `ours` has the earlier entries."""
    names = {step.id: step.name for step in graph.steps}
    wanted = [step for step in graph.steps if step.wanted]
    return [
        _merge_one(step.name, names.get(step.parent), left, right)
        for step, left, right in zip(wanted, ours, theirs, strict=True)
    ]


def _merge_one(name: str, parent: str | None, ours: Any, theirs: Any) -> Any:
    if name in ("AsNumpy", "Snapshot", "Take"):
        return ours + theirs
    # ROOT divides zero by zero for a mean that saw no value, and the NaN spreads to the whole result.
    if name in _MOMENTS and support().SawNothing(ours):
        return theirs
    if name in _MOMENTS and support().SawNothing(theirs):
        return ours
    if name == "VariationsFor" and parent in _MOMENTS:
        support().VariedMoments.Merge(ours, theirs)
        return ours
    if name == "Report":
        return _merge_reports(ours, theirs)
    ROOT.Detail.RDF.MergeValues(ours, theirs)
    return ours


def _merge_reports(ours: _Cuts, theirs: _Cuts) -> _Cuts:
    if [cut[0] for cut in ours] != [cut[0] for cut in theirs]:
        raise RunError("two chunks report different filters.")
    return [
        (name, passed + more, seen + others)
        for (name, passed, seen), (_, more, others) in zip(ours, theirs, strict=True)
    ]


def final_value(name: str, merged: Any) -> Any:
    if name == "AsNumpy":
        return {column: np.concatenate([piece[column] for piece in merged]) for column in merged[0]}
    if name == "Report":
        return support("report.hxx").ReportOf(*([cut[field] for cut in merged] for field in range(3)))
    return merged if name in ("VariationsFor", "Take", "Snapshot") else held_in(merged, merged.GetValue())


def held_in(owner: Any, value: Any) -> Any:
    """Return `value`, a C++ reference into `owner`, and keep `owner` alive for as long."""
    if not isinstance(value, (int, float)):
        value._hepdeck_owner = owner
    return value
