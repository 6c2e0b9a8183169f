"""Partial results: taken from finished actions, merged, and turned into what the user gets.

The commonest are `Totals`. ROOT merges the others, but for those that it gets wrong or that are not C++ objects.
"""

import pickle
from collections.abc import Iterable
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine import packing
from hepdeck_engine.loop.totals import ACTIONS, NOMINAL, Cuts, Totals
from hepdeck_engine.rdf import histograms
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.tasks import Graph, Step
from hepdeck_model.errors import RunError

_MOMENTS = ("Mean", "StdDev")


def unpacked(packed: bytes | bytearray) -> list[Any]:
    return list(map(packing.loads, packing.split(packed)))


def merge_packed(graph: Graph, inputs: Iterable[bytes]) -> bytes:
    """Merge the partial results of tasks, which are in dataset order."""
    merged: list[Any] = []
    # Histograms must not become the property of whatever file the user has open.
    with ROOT.TDirectory.TContext(ROOT.nullptr):
        for packed in filter(None, inputs):
            if merged:
                merged = merge(graph, merged, unpacked(packed))
            else:  # a sum would copy read-only arrays later, with the next input in memory too
                merged = unpacked(bytearray(packed) if graph.has_large_histograms else packed)
            del packed  # before the next is fetched
        parts = [packing.dumps(merged.pop(0)) for _ in range(len(merged))]
    return packing.joined(parts) if parts else b""


def take(step: Step, parent: Step | None, promise: Any) -> Any:
    action = parent if parent and step.name == "VariationsFor" else step
    if action.name == "AsNumpy":
        return [{column: np.array(values) for column, values in promise.GetValue().items()}]
    if action.name == "Report":
        return [(str(cut.GetName()), cut.GetPass(), cut.GetAll()) for cut in promise.GetValue()]
    if action.name not in ACTIONS or pickle.loads(action.arguments)[1].keys() & {"template", "has_labels"}:
        return ROOT.Detail.RDF.GetMergeableValue(promise)
    values = {NOMINAL: promise.GetValue()} if action is step else {str(key): promise[key] for key in promise.GetKeys()}
    if ACTIONS[action.name] == "Histo":
        return histograms.totals_of(values)
    totals = Totals.empty(action.name, tuple(values))
    totals.rows[:, 0] = list(values.values())
    return totals


def merge(graph: Graph, ours: list[Any], theirs: list[Any]) -> list[Any]:
    """Merge two lists that hold a result for each wanted step, and use both up. `ours` has the earlier entries."""
    names = {step.id: step.name for step in graph.steps}
    wanted = [step for step in graph.steps if step.wanted]
    return [
        _merge_one(step.name, names.get(step.parent), left, right)
        for step, left, right in zip(wanted, ours, theirs, strict=True)
    ]


def _merge_one(name: str, parent: str | None, ours: Any, theirs: Any) -> Any:
    if isinstance(ours, Totals):
        ours.add(theirs)
        return ours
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


def _merge_reports(ours: Cuts, theirs: Cuts) -> Cuts:
    if [cut[0] for cut in ours] != [cut[0] for cut in theirs]:
        raise RunError("two chunks report different filters.")
    return [
        (name, passed + more, seen + others)
        for (name, passed, seen), (_, more, others) in zip(ours, theirs, strict=True)
    ]


def final_values(graph: Graph, merged: list[Any]) -> list[Any]:
    """Return what the user gets for each wanted step."""
    steps = {step.id: step for step in graph.steps}
    wanted = (step for step in graph.steps if step.wanted)
    return [final_value(step, steps.get(step.parent), each) for step, each in zip(wanted, merged, strict=True)]


def report_of(cuts: Cuts) -> Any:
    return support("report.hxx").ReportOf(*([cut[field] for cut in cuts] for field in range(3)))


def final_value(step: Step, parent: Step | None, merged: Any) -> Any:
    if isinstance(merged, Totals):
        if parent and step.name == "VariationsFor":
            return histograms.Values(parent, merged)
        return histograms.Values(step, merged)[NOMINAL]
    if step.name == "AsNumpy":
        return {column: np.concatenate([piece.pop(column) for piece in merged]) for column in list(merged[0])}
    if step.name == "Report":
        return report_of(merged)
    return merged if step.name in ("VariationsFor", "Take", "Snapshot") else held_in(merged, merged.GetValue())


def held_in(owner: Any, value: Any) -> Any:
    """Return `value`, a C++ reference into `owner`, and keep `owner` alive for as long."""
    if not isinstance(value, (int, float)):
        value._hepdeck_owner = owner
    return value
