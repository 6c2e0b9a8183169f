"""Histograms' models and axes, and the histograms that a run's totals stand for."""

import math
import pickle
from collections.abc import Iterator, Mapping
from functools import cache
from operator import attrgetter
from typing import Any

import ROOT

from hepdeck_engine.loop.plan import Axis
from hepdeck_engine.loop.totals import FIRST_CELL, IS_WEIGHTED, NOMINAL, Totals
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.tasks import Step
from hepdeck_model.errors import InputError


def model_object(action: str, model: Any) -> Any:
    kind = action.replace("HistoN", "THn").replace("Histo", "TH").replace("Profile", "TProfile")
    try:
        return _model_class(kind)(*(model if isinstance(model, (tuple, list)) else [model]))
    except TypeError:
        raise InputError(f"{action}: {model!r} is no model of a {kind}.") from None


def axes_of(step: Step) -> tuple[Axis, ...] | None:
    """Return the axes of a Histo1D, 2D or 3D, or None where ROOT would correct or refuse its model."""
    model = _model_of(step)
    axes = tuple(
        Axis(bins, low, up, tuple(edges) if edges.size() else ())
        for name in "XYZ"[: int(step.name[-2])]
        for bins, low, up, edges in [
            attrgetter(f"fNbins{name}", f"f{name}Low", f"f{name}Up", f"fBin{name}Edges")(model)
        ]
    )
    is_mixed = len(axes) == 3 and len({bool(axis.edges) for axis in axes}) > 1
    return None if is_mixed or any(axis.bins < 1 or list(axis.edges) != sorted(axis.edges) for axis in axes) else axes


def cells_of(step: Step) -> int:
    """Return the number of cells in the result of an action, if that is a dense histogram or a profile."""
    if not step.name.startswith(("Histo", "Profile")) or "Sparse" in step.name:
        return 0
    model = _model_of(step)
    if step.name == "HistoND":
        return math.prod(bins + 2 for bins in model.fNbins)
    return math.prod(getattr(model, f"fNbins{name}") + 2 for name in "XYZ"[: int(step.name[-2])])


def totals_of(histograms: Mapping[str, Any]) -> Totals:
    """`histograms` is by variation."""
    cells, is_weighted = histograms[NOMINAL].GetNcells(), any(each.GetSumw2N() for each in histograms.values())
    totals = Totals.empty("Histo", tuple(histograms), cells, is_weighted=is_weighted)
    for row, histogram in enumerate(histograms.values()):
        squares = 0 if totals.squares is None else totals.squares[row].ctypes.data
        support().HistogramRow.Read(histogram, totals.rows[row].ctypes.data, squares)
    return totals


class Values(Mapping[str, Any]):
    """An action's final value for each variation. A histogram is made when it is first asked for."""

    def __init__(self, action: Step, totals: Totals) -> None:
        self._action = action
        self._totals = totals
        self._rows = {variation: row for row, variation in enumerate(totals.variations)}
        self._made: dict[str, Any] = {}

    def __getitem__(self, variation: str) -> Any:
        if variation not in self._made:
            row = self._rows[variation]
            is_histogram = self._totals.kind == "Histo"
            self._made[variation] = self._histogram(variation, row) if is_histogram else self._totals.number(row)
        return self._made[variation]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def _histogram(self, variation: str, row: int) -> Any:
        # A new histogram would take the place of its namesake in whatever file the user has open.
        with ROOT.TDirectory.TContext(ROOT.nullptr):
            histogram = _model_of(self._action).GetHistogram()
        fields, squares = self._totals.rows[row], 0
        if fields[IS_WEIGHTED] or self._action.default_sumw2:
            squares = (fields[FIRST_CELL:] if self._totals.squares is None else self._totals.squares[row]).ctypes.data
        support().HistogramRow.Write(histogram, fields.ctypes.data, squares)
        if variation != NOMINAL:
            histogram.SetName(f"{histogram.GetName()}_{variation.replace(':', '_')}")
        return histogram


@cache
def _model_class(kind: str) -> Any:
    """ROOT takes longer to look a name up than to make a model."""
    return getattr(ROOT.RDF, f"{kind}Model")


def _model_of(step: Step) -> Any:
    args, kwargs = pickle.loads(step.arguments)
    return model_object(step.name, kwargs["model"] if "model" in kwargs else args[0])
