"""Decides, in the kernel, what a run may reuse."""

import hashlib
import os
import pickle
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import ROOT

from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.reuse.dependencies import Dependencies
from hepdeck_engine.kernel.reuse.keys import Arguments, plan_reuse
from hepdeck_engine.rdf.interpreter import VERSIONS
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.tasks import Graph, Step
from hepdeck_model.errors import InputError


def with_reuse_plan(
    graph: Graph,
    opened: OpenedDataset,
    dependencies: Mapping[Expression, Dependencies],
    changes: Mapping[Expression, list[str]],
) -> tuple[Graph, list[str]]:
    """Return the graph with its reuse plan, and notes that say why it reuses no more.

    `changes` names the dependencies that have changed since each expression last ran.
    """
    if not (opened.reuse and _is_switched_on()):
        return graph, ["Reuse is off."]
    if not isinstance(opened.dataset.sources[0], File):
        return graph, ["Nothing is reused where there are no files."]
    if opened.dataset.friends:
        return graph, ["Nothing is reused where a tree has friends."]
    arguments = {step.id: _plain_arguments(step.arguments) for step in graph.steps}
    reusable, notes = plan_reuse(graph, arguments, opened.schema_frame.HasColumn, dependencies)
    changed = (name for step in graph.steps if step.expression for name in changes[step.expression])
    notes += [f"{name[0].upper()}{name[1:]} has changed since the last run." for name in changed]
    return replace(graph, reusable=reusable), notes


def resume_key(graph: Graph, opened: OpenedDataset, dependencies: Mapping[Expression, Dependencies]) -> str | None:
    """Return `Graph.resume_key`. It covers the whole graph, since a chunk's results are kept together."""
    used = [dependencies[step.expression] for step in graph.steps if step.expression]
    if not (graph.has_snapshot and opened.reuse and _is_switched_on()) or any(each.impure_reason for each in used):
        return None
    places = {0: 0} | {step.id: place for place, step in enumerate(graph.steps, start=1)}
    steps = [(places[step.parent], step.name, step.wanted, step.default_sumw2, _lasting(step)) for step in graph.steps]
    described = (VERSIONS, steps, [each.digests for each in used], graph.default_columns, graph.stat_overflows)
    return hashlib.sha256(repr(described).encode()).hexdigest()


def _lasting(step: Step) -> object:
    """Return the step's arguments without what differs each time that it is booked."""
    if step.name != "Snapshot":
        return step.arguments
    (target, columns, options), _ = pickle.loads(step.arguments)
    options.fLazy = True
    return replace(target, token=""), columns, pickle.dumps(options)


def _is_switched_on() -> bool:
    value = os.environ.get("HEPDECK_REUSE", "").strip().lower() or "on"
    if value not in ("on", "off"):
        raise InputError(f"HEPDECK_REUSE is 'on' or 'off', not {value!r}.")
    return value == "on"


def _plain_arguments(pickled: bytes) -> Arguments:
    args, kwargs = pickle.loads(pickled)
    return [_plain(value) for value in args], {key: _plain(value) for key, value in kwargs.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, (str, ROOT.std.string, ROOT.TString)):
        return str(value)
    if isinstance(value, (list, tuple, set, ROOT.std.vector["std::string"])):
        return [_plain(each) for each in value]
    return value
