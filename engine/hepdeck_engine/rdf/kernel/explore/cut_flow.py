"""Books the counts and the sums of weights after each cut, and makes the table of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.rdf.kernel.explore.cuts import Cuts, call_text
from hepdeck_engine.rdf.kernel.explore.graph import Step, Target
from hepdeck_engine.rdf.kernel.explore.rebooking import Rebooking, add_unchecked, cells, squared_errors
from hepdeck_engine.rdf.kernel.samples.columns import is_number
from hepdeck_model.explore.cut_flow import CutFlow, CutFlowRow
from hepdeck_model.explore.messages import CutSettings

_SAMPLE = "hepdeck_sample"
_DEFINE_SAMPLE = Call("DefinePerSample", [_SAMPLE, "rdfsampleinfo_.GetSampleId()"], {})


@dataclass(frozen=True)
class _Stage:
    """The entries that have passed a cut."""

    cut: Step | None
    weight: tuple[str, Step | None] | None
    """The weight's column as it is just before the next cut, and the last step that has defined it."""


@dataclass(frozen=True)
class _Booked:
    label: str
    entries: Any
    weights: Any


class CutFlowBooking:
    """Books a cut flow for each chain of cuts, unless it is the beginning of another."""

    def __init__(
        self, booking: Rebooking, cuts: Cuts, targets: Sequence[Target], settings: CutSettings, *, weighs_early: bool
    ) -> None:
        """Without `weighs_early`, a weight is evaluated only for entries that pass all cuts."""
        self._booking, self._cuts, self._settings, self._weighs_early = booking, cuts, settings, weighs_early
        self._notes: dict[str, None] = {}
        self._flows: list[tuple[Target, str, list[_Booked]]] = []
        staged = [(target, dict(self._stages(target))) for target in targets]
        chains = [(target.head, *stages) for target, stages in staged]
        longest = [each for each in dict.fromkeys(chains) if not any(_begins(other, each) for other in chains)]
        for chain in longest:
            target, stages = staged[chains.index(chain)]
            names = [each.name for each, own in zip(targets, chains, strict=True) if own == chain]
            has_siblings = sum(other[0] is target.head for other in longest) > 1
            self._flows.append((target, ", ".join(names) if has_siblings else "", self._book(target, stages)))

    def table(self, notes: Sequence[str]) -> CutFlow:
        rows: list[CutFlowRow] = []
        for target, selection, booked in self._flows:
            totals = [_totals(each) for each in booked]
            for index, sample in enumerate(_samples(target)):
                own = [(each.label, *values[:, index].tolist()) for each, values in zip(booked, totals, strict=True)]
                rows += _rows(sample, selection, own)
            if any(
                each.weights is not None and not np.isfinite(values).all()
                for each, values in zip(booked, totals, strict=True)
            ):
                self._notes[f"The weight {target.weight} is infinite or not a number for some entries."] = None
        return CutFlow(rows=rows, notes=(*notes, *self._notes))

    def _stages(self, target: Target) -> Iterator[tuple[_Stage, int]]:
        """Yield each stage, and the number of steps up to its end.

        None comes before a Range, since counting there would read all that the Range is meant to spare.
        """
        cut, defined = None, None
        first = max((at for at, step in enumerate(target.steps) if step.call.name == "Range"), default=-1)
        for at, step in enumerate(target.steps):
            if (step.is_filter or step.call.name in ("Range", "Apply")) and not self._cuts.is_off(step, self._settings):
                if at > first:
                    yield _Stage(cut, self._weight(target, at, defined) if self._weighs_early else None), at
                cut = step
            if step.call.name == "Apply" or (not step.is_filter and step.name == target.weight):
                defined = step
        yield _Stage(cut, self._weight(target, len(target.steps), defined)), len(target.steps)

    def _weight(self, target: Target, steps: int, defined: Step | None) -> tuple[str, Step | None] | None:
        if not (column := target.weight):
            return None
        schema = target.schema_after(steps)
        if not schema.HasColumn(column):
            why = f"Rows above the definition of {column} have no yield, so the efficiencies are of entries."
            self._notes[f"{why} Define it before the cuts."] = None
        elif not is_number(str(schema.GetColumnType(column))):
            self._notes[f"There are no yields, since {column} is not one number for each entry."] = None
        else:
            return column, defined
        return None

    def _book(self, target: Target, stages: dict[_Stage, int]) -> list[_Booked]:
        booking, samples = self._booking, len(_samples(target))
        nodes, booked = booking.chain(target, self._settings), []
        for stage, steps in stages.items():
            node, weight = nodes[steps], stage.weight and stage.weight[0]
            if samples > 1:
                node = add_unchecked(node, _DEFINE_SAMPLE, "unsigned int")
                model = ("", "", samples, 0, samples)
                entries = booking.action(node, "Histo1D", model, _SAMPLE)
                weights = booking.action(node, "Histo1D", model, _SAMPLE, weight) if weight else None
            else:
                entries = booking.action(node, "Count")
                weights = booking.action(node, "Histo1D", ("", "", 1, 0, 1), weight, weight) if weight else None
            booked.append(_Booked(self._label(stage.cut), entries, weights))
        return booked

    def _label(self, cut: Step | None) -> str:
        if cut is None:
            return "All events"
        return (cut.is_filter and cut.name) or self._cuts.code(cut, self._settings) or call_text(cut.call)


def _begins(chain: tuple[object, ...], part: tuple[object, ...]) -> bool:
    return len(part) < len(chain) and chain[: len(part)] == part


def _samples(target: Target) -> list[str]:
    """Return the names of the dataset's samples, by their ids."""
    names = {each.sample.id: each.sample.name for each in target.head.sources if isinstance(each, File) and each.sample}
    if len(names) < 2:
        return [target.sample]
    return [": ".join(filter(None, (target.sample, names.get(at) or f"sample {at}"))) for at in range(max(names) + 1)]


def _totals(booked: _Booked) -> np.ndarray:
    """Return a row each of entries, weights and squared weights, with a column for each sample."""
    entries = booked.entries.GetValue()
    is_split = hasattr(entries, "GetNcells")
    counts = cells(entries)[1:-1] if is_split else np.array([float(entries)])
    if booked.weights is None:
        return np.array([counts, counts * np.nan, counts * np.nan])
    sums = np.array([measure(booked.weights.GetValue()) for measure in (cells, squared_errors)])
    return np.vstack([counts, sums[:, 1:-1] if is_split else sums.sum(axis=1, keepdims=True)])


def _rows(sample: str, selection: str, stages: list[tuple[Any, ...]]) -> Iterator[CutFlowRow]:
    """Each stage has its label, entries, sum of weights and sum of their squares."""
    has_yield = [math.isfinite(weights) and math.isfinite(squares) for _, _, weights, squares in stages]
    amounts = [stage[2 if all(has_yield) else 1] for stage in stages]
    for at, (label, entries, weights, squares) in enumerate(stages):
        yield CutFlowRow(
            sample=sample,
            selection=selection,
            cut=label,
            entries=int(entries),
            weighted=weights if has_yield[at] else None,
            error=math.sqrt(squares) if has_yield[at] else None,
            efficiency=amounts[at] / amounts[at - 1] if at and amounts[at - 1] else None,
            cumulative=amounts[at] / amounts[0] if at and amounts[0] else None,
        )
