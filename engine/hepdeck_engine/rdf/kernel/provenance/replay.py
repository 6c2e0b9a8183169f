"""Gives an exported script the globals and the seeds that its run had."""

import base64
from collections.abc import Mapping
from dataclasses import replace

from hepdeck_engine.rdf.globals import UnsendableError, assign
from hepdeck_engine.tasks import Graph, Plan
from hepdeck_engine.variables import Classes, Variable
from hepdeck_model.errors import InputError

type Seeds = tuple[int, Mapping[str, str]]
"""A graph's seed, and those of the user's own generators in Base64."""

NEXT_SEEDS: dict[int, Seeds] = {}
"""The seeds of the next run, by graph."""


def set_global(name: str, streamed: str, classes: Classes, *, is_member: bool) -> None:
    try:
        assign(Variable(name, name, "global", is_member=is_member, classes=classes), base64.b64decode(streamed))
    except UnsendableError as error:
        raise InputError(f"The global {name} cannot be given its recorded value: {error}.") from None


def with_next_seeds(plan: Plan) -> Plan:
    if not NEXT_SEEDS:
        return plan
    graphs = [_seeded(graph, NEXT_SEEDS.get(index)) for index, graph in enumerate(plan.graphs)]
    NEXT_SEEDS.clear()
    return replace(plan, graphs=tuple(graphs))


def _seeded(graph: Graph, seeds: Seeds | None) -> Graph:
    if not seeds:
        return graph
    own = {name: base64.b64decode(text) for name, text in seeds[1].items()}
    values = (replace(each, value=own.get(each.variable.name, each.value)) for each in graph.globals)
    return replace(graph, seed=seeds[0], globals=tuple(values))
