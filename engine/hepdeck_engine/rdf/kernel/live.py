"""Draws results as their chunks come in, for ROOT.RDF.Distributed.LiveVisualize."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import ROOT

from hepdeck_engine.rdf import partial_results
from hepdeck_engine.tasks import Graph


@contextmanager
def _keeping_the_current_pad() -> Iterator[None]:
    restorer = ROOT.TVirtualPad.TContext()
    try:
        yield
    finally:
        restorer.__destruct__()


class LiveCanvas:
    """Draws running sums.

    Its merges are for display only: the result itself comes from the cluster, in dataset order.
    """

    def __init__(self, graph: Graph, callbacks: Mapping[int, Sequence[Callable[[Any], object] | None]]) -> None:
        """`callbacks` is by the id of each step to draw."""
        self._graph = graph
        self._callbacks = callbacks
        self._so_far: list[Any] | None = None
        with _keeping_the_current_pad():
            self._canvas = ROOT.TCanvas("hepdeck_live", "Live results", 800, 600)
            self._canvas.DivideSquare(len(callbacks))

    def __call__(self, partial: bytes) -> None:
        if not partial:
            return
        with ROOT.TDirectory.TContext(ROOT.nullptr), _keeping_the_current_pad():
            results = partial_results.unpacked(partial)
            self._so_far = partial_results.merge(self._graph, self._so_far, results) if self._so_far else results
            wanted = (step for step in self._graph.steps if step.wanted)
            drawn = [
                (step, result) for step, result in zip(wanted, self._so_far, strict=True) if step.id in self._callbacks
            ]
            for number, (step, result) in enumerate(drawn, start=1):
                pad = self._canvas.cd(number)
                pad.Clear()
                # A copy, so that a callback which fits or restyles it leaves the running sum alone.
                shown = partial_results.final_value(step, None, result).Clone()
                for callback in filter(None, self._callbacks[step.id]):
                    callback(shown)
                shown.DrawClone("AP" if step.name.startswith("Graph") else "")
                pad.Update()

    def close(self) -> None:
        self._canvas.Close()
