"""Writes the explored graphs as Python, with the cuts as they now stand."""

from collections.abc import Sequence
from itertools import pairwise

from hepdeck_engine.expressions import with_code
from hepdeck_engine.provenance.python_source import literal
from hepdeck_engine.rdf.kernel.explore.cuts import Cuts
from hepdeck_engine.rdf.kernel.explore.graph import Step, Target
from hepdeck_engine.rdf.kernel.explore.python_text import arguments, dataframe_lines
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_model.explore.messages import CutSettings


def preamble(cluster: str, targets: Sequence[Target]) -> str:
    has_edges = any(each.model and each.model.axis.edges for each in targets)
    lines = [*["import numpy as np"] * has_edges, "import ROOT", "", "import hepdeck", ""]
    lines.append(f"cluster = hepdeck.connect({literal(cluster)})")
    for head, variable in _datasets(targets).items():
        opened = head.opened
        lines += dataframe_lines(variable, opened.dataset, opened.default_columns, reuse=opened.reuse)
    return "\n".join([*lines, ""])


def analysis(cuts: Cuts, targets: Sequence[Target], settings: CutSettings) -> str:
    """Return the code that follows the preamble. A dataframe gets a variable where the graph branches or ends."""
    chains: list[list[HeadNode | Step]] = [[target.head, *target.steps] for target in targets]
    children: dict[object, set[object]] = {}
    for parent, child in (pair for chain in chains for pair in pairwise([*chain, None])):
        children.setdefault(parent, set()).add(child)
    variables: dict[object, str] = dict(_datasets(targets).items())
    lines, datasets = [], len(variables)
    for parent, step in dict.fromkeys(pair for chain in chains for pair in pairwise(chain)):
        assert isinstance(step, Step)
        variable = source = variables[parent]
        is_off = cuts.is_off(step, settings)
        if not isinstance(parent, Step) or len(children[parent]) > 1:
            variable = f"frame_{len(set(variables.values())) - datasets + 1}"
            lines += ["", *[f"{variable} = {source}"] * is_off]
            source = variable if is_off else source
        variables[step] = variable
        lines.append(f"{'# ' * is_off}{variable} = {_call(step, source, cuts.code(step, settings))}")
    booked = (
        f"    {literal(each.name)}: {_histogram(each, variables[chain[-1]])},"
        for each, chain in zip(targets, chains, strict=True)
    )
    return "\n".join([*lines, "", "histograms = {", *booked, "}", "hepdeck.explore(histograms)"])


def _datasets(targets: Sequence[Target]) -> dict[HeadNode, str]:
    heads = dict.fromkeys(each.head for each in targets)
    return {head: f"dataset_{number}" for number, head in enumerate(heads, start=1)}


def _call(step: Step, frame: str, code: str | None) -> str:
    name, args, kwargs = step.call.name, step.call.args, step.call.kwargs
    if name == "Apply":
        call = ", ".join(
            [f"ROOT.{args[0].replace('::', '.')}(node := ROOT.RDF.AsRNode({frame})", *map(literal, args[1:])]
        )
        return f"{call}) or node"  # a function that takes the dataframe by reference returns nothing
    return f"{frame}.{name}({arguments(*(with_code(name, args, kwargs, code) if code else (args, kwargs)))})"


def _histogram(target: Target, frame: str) -> str:
    assert target.model
    axis = target.model.axis
    binning = f"np.array({literal(list(axis.edges))})" if axis.edges else arguments([axis.low, axis.up], {})
    model = f"({arguments([target.model.name, target.model.title, axis.bins], {})}, {binning})"
    booked = f"{frame}.Histo1D({model}, {arguments(filter(None, (target.column, target.weight)), {})})"
    return f"ROOT.RDF.Experimental.VariationsFor({booked})" if target.is_varied else booked
