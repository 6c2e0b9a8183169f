"""A planned run, with what it takes to give its values back in the shape in which they were asked for."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.rdf.kernel.frames import Frames
from hepdeck_engine.rdf.kernel.planned_run import PlannedRun
from hepdeck_engine.rdf.kernel.results import GatheredResult, Result, Variations
from hepdeck_engine.rdf.kernel.submitted import stored_values
from hepdeck_engine.rdf.kernel.submitted.stored_values import Values
from hepdeck_model.errors import InputError
from hepdeck_model.records import RunRecord

type HandOver = Callable[[Callable[[], list[Any]]], None]
"""Has the kernel's results take their values from a function that waits for the run."""


@dataclass(frozen=True)
class Submission:
    id: str
    planned: PlannedRun
    places: list[tuple[int, int]]
    """For each result, its graph and its index among that graph's."""
    keys: list[str] | None
    is_single: bool

    @classmethod
    def of(cls, frames: Frames, given: Any) -> tuple[Self, HandOver]:
        is_single = not isinstance(given, Mapping | list | tuple)
        keys = list(given) if isinstance(given, Mapping) else None
        if not all(isinstance(key, str) for key in keys or ()):
            raise InputError("The keys of a dict of results are strings.")
        results = [given] if is_single else list(given.values() if keys is not None else given)
        nodes = [_node_of(result, frames) for result in results]
        if not nodes:
            raise InputError("There are no results to submit.")
        actions: dict[Any, list[Any]] = {}
        for node in sorted(set(nodes), key=lambda each: each.node_id):
            actions.setdefault(node.get_head(), []).append(node)
        actions = {head: actions[head] for head in dict.fromkeys(node.get_head() for node in nodes)}
        places = [(list(actions).index(node.get_head()), actions[node.get_head()].index(node)) for node in nodes]

        def hand_over(values: Callable[[], list[Any]]) -> None:
            once = cache(values)
            for place, node in enumerate(nodes):
                node.collect = partial(lambda at: once()[at], place)

        return cls(
            id_ := uuid.uuid4().hex, _resumable(frames.planned(actions), id_), places, keys, is_single
        ), hand_over

    def carry_out(self, executor: Executor, run: str, folder: Path, ended: Callable[[RunRecord], None]) -> None:
        def deliver(values: list[list[Any]]) -> None:
            ordered = [values[graph][place] for graph, place in self.places]
            stored_values.save(folder, Values(self.id, ordered, self.keys, self.is_single))

        replace(self.planned, plan=replace(self.planned.plan, run=run)).carry_out(executor, deliver, ended, {})


def _node_of(result: Any, frames: Frames) -> Any:
    if not isinstance(result, Result | Variations):
        how = "A Snapshot needs fLazy in its options, and AsNumpy needs lazy=True."
        raise InputError(
            f"submit takes the booked results of a cluster's dataframes, not a {type(result).__name__}. {how}"
        )
    node = result.proxied_node
    if node.get_head().frames is not frames:
        raise InputError("A result is of a dataframe that another Cluster object has made.")
    if isinstance(result, GatheredResult) or node.get_head().needs_kernel(node):
        raise InputError(
            "A result runs in one piece, in the kernel, and so cannot be submitted. "
            "Give a histogram a range for each axis, and take a Filter in place of a Range."
        )
    return node


def _resumable(planned: PlannedRun, id_: str) -> PlannedRun:
    """A stored plan has the same code, values and seeds each time, so it can resume also where it is not pure."""
    graphs = (
        replace(each, resume_key=each.resume_key or id_) if each.has_snapshot else each for each in planned.plan.graphs
    )
    return replace(planned.for_another_process(), plan=replace(planned.plan, graphs=tuple(graphs)))
