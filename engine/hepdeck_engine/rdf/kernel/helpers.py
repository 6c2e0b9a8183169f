"""ROOT's functions that take dataframes or results, made to take those of a cluster too."""

import warnings
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import ROOT

from hepdeck_engine.rdf.kernel.one_piece import local_runs
from hepdeck_engine.rdf.kernel.proxies import Frame
from hepdeck_engine.rdf.kernel.results import Result, Variations


@cache
def replace_helpers() -> None:
    rdf, distributed = ROOT.RDF, ROOT.RDF.Distributed
    with warnings.catch_warnings(action="ignore"):  # of the older module's name
        for owner in (rdf, distributed, rdf.Experimental.Distributed):
            owner.RunGraphs = partial(_run_graphs, owner.RunGraphs)
    for scope, name, ours in (
        (rdf, "AsRNode", lambda frame: Frame(frame._node)),
        (rdf, "SaveGraph", _save_graph),
        (rdf.Experimental, "AddProgressBar", lambda _: None),  # each run has one
    ):
        setattr(scope, name, _Replaced(scope, name, getattr(scope, name), ours))


@dataclass(frozen=True)
class _Replaced:
    """A C++ function, with another for a cluster's dataframe or result as the first argument."""

    scope: Any
    name: str
    original: Any
    ours: Any
    template: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], Frame | Result):
            return self.ours(*args, **kwargs)
        # ROOT 6.38 instantiates a template only while its scope holds it under its name.
        setattr(self.scope, self.name, self.original)
        try:
            return (self.original if self.template is None else self.original[self.template])(*args, **kwargs)
        finally:
            setattr(self.scope, self.name, replace(self, template=None))

    def __getitem__(self, template: Any) -> Any:
        return replace(self, template=template)


def _run_graphs(original: Any, handles: Any) -> Any:
    """ROOT's own runs each graph in a thread, swallows their errors, and cannot be interrupted."""
    handles = list(handles)
    ours = [handle.proxied_node for handle in handles if isinstance(handle, (Result, Variations))]
    others = [handle for handle in handles if not isinstance(handle, (Result, Variations))]
    ran = original(others) if others or not ours else 0
    for frames in dict.fromkeys(node.get_head().frames for node in ours):
        ran += frames.compute([node for node in ours if node.get_head().frames is frames])
    return ran


def _save_graph(subject: Frame | Result, *args: Any) -> Any:
    node = subject._node if isinstance(subject, Frame) else subject.proxied_node
    head = node.get_head()
    nodes = [each for each in head.alive() if each.operation.name not in ("Snapshot", "VariationsFor")]
    with head.frames.reading(), local_runs.counterparts(head, nodes) as booked:
        return ROOT.RDF.SaveGraph(booked.get(node.node_id, booked[0]), *args)
