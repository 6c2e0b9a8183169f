"""N-1 plots: the quantity that a cut is on, after all the other cuts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hepdeck_engine.kernel.explore.comparisons import rewritten
from hepdeck_engine.loop.plan import Axis
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.rdf.kernel.explore.cuts import Cuts
from hepdeck_engine.rdf.kernel.explore.graph import Model, Target
from hepdeck_engine.rdf.kernel.explore.rebooking import Rebooking, add_unchecked, plot_of
from hepdeck_engine.rdf.kernel.samples.columns import is_number
from hepdeck_model.errors import InputError
from hepdeck_model.explore.messages import Cut, CutPlot, CutSettings, NMinusOneQuestion, Threshold

_QUANTITY = "hepdeck_quantity"
_BINS = 50


def n_minus_one(booking: Rebooking, cuts: Cuts, targets: Sequence[Target], asked: NMinusOneQuestion) -> list[CutPlot]:
    """For a threshold, return a plot for each chain of cuts. For a whole filter, return the histograms without it."""
    cut = next((each for each in cuts.all if each.id == asked.cut and each.is_filter), None)
    thresholds = {each.id: each for each in cut.thresholds if each.has_n_minus_one} if cut else {}
    if cut is None or asked.threshold not in (None, *thresholds):
        raise InputError("This cut has no N-1 plot.")
    applied = asked.settings.model_copy(update={"off": [each for each in asked.settings.off if each != cut.id]})
    affected = [each for each in targets if cut in map(cuts.of, each.steps)]
    booked = []
    if asked.threshold is None:
        lifted = applied.model_copy(update={"off": [*applied.off, cut.id]})
        booked = [(target, [booking.chain(target, each)[-1] for each in (applied, lifted)]) for target in affected]
    else:
        threshold, chains = thresholds[asked.threshold], set()
        for target in affected:
            if (chain := (target.weight, *(step for step in target.steps if step.is_filter))) not in chains:
                chains.add(chain)
                ends = [
                    _with_quantity(booking, cuts, target, applied, cut, threshold, is_lifted=each)
                    for each in (False, True)
                ]
                booked.append((_as_plot_of(target, threshold, cuts, applied), ends))
    filled = [(target, [booking.histogram(end, target) for end in ends]) for target, ends in booked]
    booking.run()
    plots = [plot_of(target, *(each.GetValue() for each in pair)) for target, pair in filled]
    if asked.threshold is None:
        return plots
    return [each.model_copy(update={"x_title": thresholds[asked.threshold].quantity}) for each in plots]


def _with_quantity(
    booking: Rebooking,
    cuts: Cuts,
    target: Target,
    settings: CutSettings,
    cut: Cut,
    threshold: Threshold,
    *,
    is_lifted: bool,
) -> Any:
    """Book the target's steps, with the quantity defined just above its filter, where its columns mean the same."""
    node, changes = booking.head(target.head), cuts.changes(cut, settings)
    for step in target.steps:
        code = None
        if cuts.of(step) is cut:
            quantity = rewritten(cut.code, changes, cuts.quantities[threshold.id].comparison.quantity)
            node = add_unchecked(node, Call("Define", [_QUANTITY, quantity], {}), cuts.quantities[threshold.id].type)
            if is_lifted:  # both ends of a window are lifted
                alike = (
                    each for each in cut.thresholds if each.has_n_minus_one and each.quantity == threshold.quantity
                )
                code = rewritten(
                    cut.code, changes | {cuts.quantities[each.id].comparison.span: " true " for each in alike}
                )
        node = booking.below(node, step, settings, code)
    return node


def _as_plot_of(target: Target, threshold: Threshold, cuts: Cuts, settings: CutSettings) -> Target:
    value = settings.values.get(threshold.id, threshold.start)
    low, high = min(threshold.low, value), max(threshold.high, value)
    width = (high - low) / _BINS
    first = value - math.ceil((value - low) / width - 1e-9) * width  # so that the threshold is an edge
    axis = Axis(_BINS + 1, first, first + (_BINS + 1) * width)
    if cuts.quantities[threshold.id].is_integer:
        low, high = math.floor(low), math.ceil(high)
        width = math.ceil((high - low + 1) / _BINS)
        bins = math.ceil((high - low + 1) / width)
        axis = Axis(bins, low - 0.5, low - 0.5 + bins * width)
    schema = target.schema_after(len(target.steps))
    weight = target.weight if target.weight and is_number(str(schema.GetColumnType(target.weight))) else None
    return replace(target, model=Model("", "", axis), column=_QUANTITY, weight=weight)
