"""Follows one run for its provenance: describes its steps before it, and takes its results after it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine import tasks
from hepdeck_engine.dataset import Dataset
from hepdeck_engine.loop.plan import Axis
from hepdeck_engine.loop.totals import FIRST_CELL, NOMINAL, Totals
from hepdeck_engine.provenance.recorder import KernelState, Recorder
from hepdeck_engine.provenance.results import Cells, Value
from hepdeck_engine.rdf import histograms
from hepdeck_engine.rdf.kernel.provenance import steps
from hepdeck_model.provenance import Step

type Gathered = Mapping[tuple[int, int], Any]
"""The nodes whose actions the kernel carries out on gathered columns, by graph and step."""

# A larger histogram would stay in memory, and keep a thread busy, after its run.
_MOST_CELLS = 2_000_000


def gathered_in(graphs: Iterable[Iterable[Any]]) -> Gathered:
    """`graphs` has the nodes of each graph's actions."""
    takes = ((index, node) for index, nodes in enumerate(graphs) for node in nodes if node.operation.name == "Take")
    return {(index, node.node_id): node for index, node in takes}


class RunProvenance:
    def __init__(self, kernel: KernelState, plan: tasks.Plan, datasets: Sequence[Dataset], gathered: Gathered) -> None:
        self._plan = plan
        self._titles: dict[tuple[int, int], tuple[str, ...]] = {}
        graphs, columns = [], []
        for index, graph in enumerate(plan.graphs):
            recorded: dict[int, Step] = {}
            for step in graph.steps:
                node = gathered.get((index, step.id))
                about = steps.described(step, node and node.replay.__self__)
                recorded[step.id] = steps.step_of(step, about, recorded.get(step.parent))
                self._titles[index, step.id] = about.titles
                if step.name not in tasks.TRANSFORMATIONS:
                    columns.append(about.columns)
            graphs.append(list(recorded.values()))
        self.recorder = Recorder(kernel, plan, datasets, graphs)
        self.subject = self.recorder.subject(columns)
        for place, node in gathered.items():
            node.on_gathered = partial(self._add, *place)

    def add_results(self, index: int, merged: Sequence[Any], values: Sequence[Any]) -> None:
        """Take a graph's merged results, and the values that the user gets for them."""
        by_id = {step.id: step for step in self._plan.graphs[index].steps}
        wanted = (step for step in by_id.values() if step.wanted)
        for step, totals, value in zip(wanted, merged, values, strict=True):
            action = by_id[step.parent] if step.name == "VariationsFor" else step
            if isinstance(totals, Totals):
                if kept := _of_totals(action, totals, self._titles[index, action.id]):
                    self.recorder.add_result(index, action.id, kept)
            elif step.name == "Report":
                self.recorder.add_result(index, step.id, _of_cuts(totals))
            else:
                self._add(index, step.id, value)

    def _add(self, index: int, step: int, value: Any) -> None:
        if isinstance(value, int | float):
            self.recorder.add_result(index, step, {"": value})
        elif isinstance(value, ROOT.TH1) and value.GetDimension() == 1 and value.GetNcells() <= _MOST_CELLS:
            contents = np.array([value.GetBinContent(cell) for cell in range(value.GetNcells())])
            own = value.GetXaxis()
            axis = Axis(own.GetNbins(), own.GetXmin(), own.GetXmax(), tuple(own.GetXbins()))
            entries = value.GetEntries() if isinstance(value, ROOT.TProfile) else None
            self.recorder.add_result(index, step, Cells((axis,), self._titles[index, step], contents, entries))


def _of_cuts(cuts: Sequence[tuple[str, int, int]]) -> dict[str, float]:
    passed: dict[str, float] = {}
    for name, count, _ in cuts:
        passed[f"{name} ({len(passed) + 1})" if name in passed else name] = count
    return passed


def _of_totals(action: tasks.Step, totals: Totals, titles: tuple[str, ...]) -> Value | None:
    row = totals.variations.index(NOMINAL)
    if totals.kind != "Histo":
        return {"": totals.number(row)}
    axes = _axes(action.name, action.arguments) if totals.rows.shape[1] <= _MOST_CELLS else None
    return Cells(axes, titles, totals.rows[row, FIRST_CELL:].copy()) if axes else None


@lru_cache(maxsize=8192)
def _axes(name: str, arguments: bytes) -> tuple[Axis, ...] | None:
    return histograms.axes_of(tasks.Step(0, 0, name, arguments))
