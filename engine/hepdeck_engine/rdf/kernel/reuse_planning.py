"""Decides, in the kernel, how workers evaluate a graph, and what they may reuse."""

import hashlib
import math
import os
import pickle
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import ROOT

from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.loop.planning import LoopPlanner
from hepdeck_engine.kernel.reuse.dependencies import Dependencies
from hepdeck_engine.kernel.reuse.keys import result_keys
from hepdeck_engine.kernel.step_arguments import Arguments
from hepdeck_engine.loop.plan import Action, LeftToRDataFrame, LoopPlan
from hepdeck_engine.rdf.histograms import axes_of, cells_of
from hepdeck_engine.rdf.interpreter import VERSIONS
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.reuse_key import ReuseKey
from hepdeck_engine.tasks import Graph, Step
from hepdeck_model.errors import InputError

_MOST_CELLS_ON_WORKERS = 4_000_000


def with_loop_and_keys(
    graph: Graph,
    opened: OpenedDataset,
    dependencies: Mapping[Expression, Dependencies],
    changes: Mapping[Expression, list[str]],
    macros: str,
) -> tuple[Graph, list[str]]:
    """Return the graph with its loop and its results' keys, and notes that say why it reuses no more.

    `changes` names the dependencies that have changed since each expression last ran.
    """

    @cache
    def type_of(name: str) -> str | None:
        return str(opened.schema_frame.GetColumnType(name)) if opened.schema_frame.HasColumn(name) else None

    arguments = {step.id: _plain_arguments(step.arguments) for step in graph.steps}
    loop = LoopPlanner(graph, arguments, type_of, axes_of, dependencies, macros).plan()
    graph = replace(
        graph, loop=loop if _is_on("HEPDECK_GENERATED_LOOP") else None, has_large_histograms=_is_large(graph, loop)
    )
    if not (opened.reuse and _is_on("HEPDECK_REUSE")):
        return graph, ["Reuse is off."]
    if not isinstance(opened.dataset.sources[0], File):
        return graph, ["Nothing is reused where there are no files."]
    keys, notes = result_keys(graph, arguments, lambda name: type_of(name) is not None, dependencies)
    changed = (name for step in graph.steps if step.expression for name in changes[step.expression])
    notes += [f"{name[0].upper()}{name[1:]} has changed since the last run." for name in changed]
    needs_files = any(isinstance(each, LeftToRDataFrame) and not each.selections for each in loop.actions.values())
    graph = replace(graph, shares_columns=_is_on("HEPDECK_SHARED_COLUMNS"))
    return replace(graph, result_keys=None if needs_files and not keys else keys), notes


def storing_only(graph: Graph, lasting: Container[ReuseKey]) -> Graph:
    """Return the graph with all its other computed columns marked as transient."""
    if not graph.loop:
        return graph
    others = (number for number, column in enumerate(graph.loop.columns) if column.key not in lasting)
    return replace(graph, loop=replace(graph.loop, transient=frozenset(others)))


def _is_large(graph: Graph, loop: LoopPlan) -> bool:
    steps, cells = {step.id: step for step in graph.steps}, 0
    for number, action in loop.actions.items():
        if isinstance(action, Action):
            cells += len(action.variations) * math.prod(axis.bins + 2 for axis in action.axes)
        elif isinstance(action, LeftToRDataFrame):
            step = steps[number]
            cells += action.variations * cells_of(steps[step.parent] if step.name == "VariationsFor" else step)
    return cells > _MOST_CELLS_ON_WORKERS


def resume_key(graph: Graph, opened: OpenedDataset, dependencies: Mapping[Expression, Dependencies]) -> str | None:
    """Return `Graph.resume_key`. It covers the whole graph, since a chunk's results are kept together."""
    used = [dependencies[step.expression] for step in graph.steps if step.expression]
    if not (graph.has_snapshot and opened.reuse and _is_on("HEPDECK_REUSE")) or any(
        each.impure_reason for each in used
    ):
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


def _is_on(switch: str) -> bool:
    value = os.environ.get(switch, "").strip().lower() or "on"
    if value not in ("on", "off"):
        raise InputError(f"{switch} is 'on' or 'off', not {value!r}.")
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
