"""Books the explored steps again, for one run."""

from dataclasses import replace
from typing import Any

import numpy as np

from hepdeck_engine.expressions import with_code
from hepdeck_engine.rdf.kernel.booking import Call, expression_of
from hepdeck_engine.rdf.kernel.explore.cuts import Cuts
from hepdeck_engine.rdf.kernel.explore.graph import Step, Target
from hepdeck_engine.rdf.kernel.frames import Frames
from hepdeck_engine.rdf.kernel.head_node import HeadNode
from hepdeck_engine.rdf.kernel.inputs.datasets import OpenedDataset
from hepdeck_engine.rdf.kernel.planning import parse_ahead
from hepdeck_engine.rdf.kernel.results import Result
from hepdeck_model.explore.messages import Cells, CutPlot, CutSettings


class Rebooking:
    """New graphs over the user's datasets, so that a run carries out nothing that the user has booked.

    Neither a threshold nor a filter changes any column's type. So each node shares the schema frame of the user's node,
    and Cling compiles nothing in the kernel.
    """

    def __init__(self, cuts: Cuts, frames: Frames) -> None:
        self._cuts = cuts
        self._frames = frames
        self._heads: dict[HeadNode, HeadNode] = {}
        self._nodes: dict[object, Any] = {}
        self._results: list[Any] = []

    def head(self, original: HeadNode, opened: OpenedDataset | None = None) -> Any:
        """Return the counterpart of the user's head. With `opened`, it is a new one, over that dataset."""
        if opened or original not in self._heads:
            head = self._heads[original] = HeadNode(self._frames, opened or original.opened)
            head.in_kernel, head.may_stay_local = original.in_kernel, original.may_stay_local
        return self._heads[original]

    def chain(self, target: Target, settings: CutSettings) -> list[Any]:
        """Return the head, and the node below each of the target's steps."""
        nodes = [self.head(target.head)]
        for step in target.steps:
            nodes.append(self.below(nodes[-1], step, settings))
        return nodes

    def below(self, parent: Any, step: Step, settings: CutSettings, code: str | None = None) -> Any:
        """Book a step, with `code` if that is given. Return `parent` if the step is switched off."""
        if self._cuts.is_off(step, settings):
            return parent
        code = code or self._cuts.code(step, settings)
        key = (parent, step, code)
        if key not in self._nodes:
            self._nodes[key] = _copy(parent, step, code)
        return self._nodes[key]

    def action(self, parent: Any, name: str, *args: Any) -> Result:
        result = Result(parent.get_head().add(parent, Call(name, list(args), {})))
        return self.keep(result)  # type: ignore[no-any-return]

    def histogram(self, parent: Any, target: Target) -> Result:
        assert target.model
        return self.action(parent, "Histo1D", target.model.arguments, *filter(None, (target.column, target.weight)))

    def keep(self, result: Any) -> Any:
        self._results.append(result)
        return result

    def run(self) -> list[str]:
        """Compute all results that have been booked, in one run. Return what the user must know of that run."""
        before = self._frames.last_run
        self._frames.compute([result.proxied_node for result in self._results])
        if (run := self._frames.last_run) is before or not (run and run.skipped):
            return []
        return [f"This leaves out {len(run.skipped)} of {run.files} files. {run.skipped[0].cause}"]


def _copy(parent: Any, step: Step, code: str | None) -> Any:
    original, call = step.node, step.call
    if code is None or code == step.code:
        node = parent.get_head().add(parent, call, in_kernel=original.in_kernel)
        node.step = replace(original.step, id=node.step.id, parent=node.step.parent)
        node.replay, node.span = original.replay, original.span or parent.span
    else:
        call = Call(call.name, *with_code(call.name, call.args, call.kwargs, code))
        node = add_unchecked(parent, call, original.step.column_type)
    node.rdf_node = original.rdf_node
    return node


def add_unchecked(parent: Any, call: Call, column_type: str) -> Any:
    """Book a transformation that is known to compile. A column that it defines is for actions only."""
    expression = expression_of(parent.rdf_node, call)
    parse_ahead(expression)
    node = parent.get_head().add(parent, call, expression=expression)
    node.step = replace(node.step, column_type=column_type)
    return node


def plot_of(target: Target, histogram: Any, reference: Any) -> CutPlot:
    assert target.model
    return CutPlot(
        name=target.name,
        x_title=str(histogram.GetXaxis().GetTitle()) or target.column,
        edges=target.model.edges,
        contents=contents(cells(histogram)),
        reference=contents(cells(reference)),
    )


def cells(histogram: Any) -> np.ndarray:
    """Return a copy of the underflow, the bins and the overflow."""
    return np.frombuffer(histogram.GetArray(), np.float64, histogram.GetNcells()).copy()


def squared_errors(histogram: Any) -> np.ndarray:
    if not histogram.GetSumw2N():
        return cells(histogram)
    return np.frombuffer(histogram.GetSumw2().GetArray(), np.float64, histogram.GetNcells()).copy()


def contents(values: np.ndarray) -> Cells:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload, no-any-return]
