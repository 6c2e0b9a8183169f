"""The filters and thresholds of the explored graphs, and their expressions under given settings."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hepdeck_engine.kernel.explore.comparisons import Comparison, Span, comparisons_in, rewritten
from hepdeck_engine.kernel.explore.sliders import slider_for
from hepdeck_engine.rdf.kernel.booking import Call
from hepdeck_engine.rdf.kernel.explore.graph import Step, Target
from hepdeck_engine.rdf.kernel.explore.python_text import arguments
from hepdeck_engine.rdf.kernel.head_node import checked
from hepdeck_engine.rdf.kernel.samples import columns
from hepdeck_model.errors import InputError
from hepdeck_model.explore.messages import Cut, CutSettings, Threshold


@dataclass(frozen=True)
class Quantity:
    """What a threshold is compared with."""

    comparison: Comparison
    type: str
    is_integer: bool


class Cuts:
    """The same filter or definition in the graphs of several datasets is one cut."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.all: list[Cut] = []
        self.quantities: list[Quantity] = []
        """By the id of the threshold."""
        self._of_step: dict[Step, Cut] = {}
        self._targets = targets
        seen: Counter[object] = Counter()
        alike: dict[object, list[Step]] = {}
        for head, step in dict.fromkeys((target.head, step) for target in targets for step in target.steps):
            if step.is_filter or step.code:
                seen[head, repr(step.call)] += 1
                alike.setdefault((repr(step.call), seen[head, repr(step.call)]), []).append(step)
        for steps in alike.values():
            self._add(steps)

    def of(self, step: Step) -> Cut | None:
        return self._of_step.get(step)

    def check(self, settings: CutSettings) -> None:
        filters = {cut.id for cut in self.all if cut.is_filter}
        if not (settings.values.keys() <= set(range(len(self.quantities))) and filters.issuperset(settings.off)):
            raise InputError("The settings name a cut that these histograms do not have.")

    def is_off(self, step: Step, settings: CutSettings) -> bool:
        return bool((cut := self.of(step)) and cut.id in settings.off)

    def changes(self, cut: Cut, settings: CutSettings) -> dict[Span, str]:
        """Return the numbers that stand in the cut's code in place of those that were booked."""
        values = ((self.quantities[each.id].comparison, settings.values.get(each.id)) for each in cut.thresholds)
        return {each.number: each.literal(value) for each, value in values if value is not None and value != each.value}

    def code(self, step: Step, settings: CutSettings) -> str | None:
        cut = self.of(step)
        return rewritten(step.code, self.changes(cut, settings)) if cut and step.code else step.code

    def _add(self, steps: list[Step]) -> None:
        step = steps[0]
        names = [each.written for each in step.node.step.expression.columns] if step.code else []
        thresholds = [self._threshold(step, each) for each in comparisons_in(step.code or "", names)]
        if step.is_filter or thresholds:
            affected = [each.name for each in self._targets if not set(steps).isdisjoint(each.steps)]
            cut = Cut(
                id=len(self.all),
                is_filter=step.is_filter,
                name=step.name,
                code=step.code or call_text(step.call),
                thresholds=thresholds,
                only_for=affected if len(affected) < len(self._targets) else [],
            )
            self.all.append(cut)
            self._of_step |= dict.fromkeys(steps, cut)

    def _threshold(self, step: Step, comparison: Comparison) -> Threshold:
        text = rewritten(step.code or "", {}, comparison.quantity)
        type_ = _type_of(step, text)
        is_integer = columns.is_integer(columns.element_type(type_)) and comparison.value.is_integer()
        axes = (each.model.axis for each in self._targets if each.model and each.column == text)
        slider = slider_for(comparison, is_integer=is_integer, axis=next(((each.low, each.up) for each in axes), None))
        self.quantities.append(Quantity(comparison, type_, is_integer))
        return Threshold(
            id=len(self.quantities) - 1,
            quantity=" ".join(text.split()),
            comparison=comparison.operator,
            place=comparison.number,
            start=comparison.value,
            has_n_minus_one=step.is_filter and comparison.is_required and columns.is_number(type_),
            **slider._asdict(),
        )


def call_text(call: Call) -> str:
    if call.name == "Apply":
        return f"{call.args[0]}({arguments(call.args[1:], {})})"
    return f"{call.name}({arguments(call.args, call.kwargs)})"


def _type_of(step: Step, quantity: str) -> str:
    """Return the quantity's type, or "" if it has none outside its expression, as a local variable has not."""
    schema = step.node.parent.rdf_node
    if schema.HasColumn(quantity):
        return str(schema.GetColumnType(quantity))
    if not re.search(r"[;{]", step.code or ""):
        call = Call("Define", ["hepdeck_quantity", quantity], {})
        with suppress(InputError):
            return str(checked(call, lambda: call.on(schema)).GetColumnType("hepdeck_quantity"))
    return ""
