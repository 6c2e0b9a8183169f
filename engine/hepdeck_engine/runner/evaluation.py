"""One pass of the generated loop over a chunk, in the native library."""

import ctypes
import math
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Protocol, Self

import numpy as np

from hepdeck_engine.loop.plan import ALL_ENTRIES, Action, Axis, LoopPlan, Report
from hepdeck_engine.loop.totals import IS_WEIGHTED, KINDS, Cuts, Totals
from hepdeck_engine.runner import loop_library
from hepdeck_engine.runner.arrays import Array, no_entries
from hepdeck_engine.runner.loop_library import library

_RECORDING_ROOM = 200_000_000
# Several times what it takes to write a byte, and to read it back.
_COSTLY_SECONDS_PER_BYTE = 10e-9


class Ending(IntEnum):
    DONE = 0
    LACKS_VALUES = 1
    FAILED = 2


class Compiled(Protocol):
    """Gives the addresses of what ROOT has made."""

    def loop(self, name: str) -> int: ...

    def axis(self, axis: Axis) -> int: ...

    def find_bin(self) -> int: ...


@dataclass(frozen=True)
class Subgraph:
    """The part of a plan that one pass needs."""

    selections: list[int]
    columns: dict[int, Array | None]
    """Each with the values that there are of it already."""
    computations: list[int]

    @classmethod
    def of(
        cls,
        plan: LoopPlan,
        actions: Collection[Action | Report],
        selections: Iterable[int],
        given: Callable[[int], Array | None],
        *,
        trusts_parts: bool,
    ) -> Self:
        """With `trusts_parts`, a column that is given for some entries is taken to be given for all that are needed."""
        places = [place for action in actions if isinstance(action, Action) for place in action.places]
        waiting = [*selections, *(place[0] for place in places)]
        waiting += [number for action in actions if isinstance(action, Report) for _, number in action.filters]
        selected = {ALL_ENTRIES}
        while waiting:
            if (number := waiting.pop()) not in selected:
                selected.add(number)
                waiting.append(plan.selections[number].parent)
        waiting = [plan.selections[number].passes for number in selected - {ALL_ENTRIES}]
        waiting += {column for place in places for column in place[1:]}
        columns: dict[int, Array | None] = {}
        computations = set()
        while waiting:
            if (number := waiting.pop()) not in columns:
                array = columns[number] = given(number)
                is_enough = array and (trusts_parts or array.present is None)
                if not is_enough and (computation := plan.columns[number].computation) is not None:
                    computations.add(computation)
                    waiting += plan.computations[computation].inputs
        for computation in computations:
            for output in plan.computations[computation].outputs:
                columns[output] = columns[output] if output in columns else given(output)
        return cls(sorted(selected), columns, sorted(computations))


class Evaluation:
    def __init__(
        self, plan: LoopPlan, subgraph: Subgraph, compiled: Compiled, entries: int, ends: Collection[int] | None
    ) -> None:
        """`ends` are the columns that actions and filters take, or None if nothing is to be stored.

        Those are recorded, and so are the costly ones among the other computed columns, and the selections' entries.
        """
        self._plan = plan
        self._subgraph = subgraph
        self._compiled = compiled
        self._entries = entries
        self._handle = library().hepdeck_new_evaluation()
        weakref.finalize(self, library().hepdeck_free_evaluation, self._handle)
        self._columns = {number: place for place, number in enumerate(subgraph.columns)}
        self._selections = {number: place for place, number in enumerate(subgraph.selections)}
        self._totals: dict[int, Totals] = {}
        self._models: list[loop_library.ActionModel] = []
        self.bits = {number: no_entries(entries) for number in subgraph.selections if ends is not None and number}
        """The entries of each selection but that of all."""
        self._add_columns(ends)
        for computation in (plan.computations[number] for number in subgraph.computations):
            columns = _sizes([self._columns[each] for each in (*computation.inputs, *computation.outputs)])
            counts = len(computation.inputs), len(computation.outputs)
            loop = compiled.loop(computation.function)
            library().hepdeck_add_computation(self._handle, loop, computation.literals, columns, *counts)
        for number in subgraph.selections:
            selection, bits = plan.selections[number], self.bits.get(number)
            above = self._selections[selection.parent], self._columns.get(selection.passes, 0)
            library().hepdeck_add_selection(self._handle, *above, None if bits is None else bits.ctypes.data)

    def add(self, step: int, action: Action, *, counts_overflows: bool) -> None:
        columns, cells = len(action.places[0]) - 1, math.prod(axis.bins + 2 for axis in action.axes)
        is_weighted = bool(action.axes) and columns > len(action.axes)
        totals = self._totals[step] = Totals.empty(action.kind, action.variations, cells, is_weighted=is_weighted)
        model = loop_library.ActionModel(KINDS.index(action.kind), counts_overflows, len(action.axes))
        for place, axis in enumerate(action.axes):
            model.find_bin, model.axes[place] = self._compiled.find_bin(), (self._compiled.axis(axis), axis.bins)
        self._models.append(model)
        places = [
            each
            for selection, *read in action.places
            for each in (self._selections[selection], *map(self._columns.__getitem__, read))
        ]
        library().hepdeck_add_action(
            self._handle,
            *(ctypes.addressof(model), len(action.places), _sizes(places), columns),
            *(totals.rows.ctypes.data, totals.rows.shape[1]),
            *(None if totals.squares is None else totals.squares.ctypes.data, cells),
        )

    def run(self) -> Ending:
        return Ending(library().hepdeck_run(self._handle, self._entries, _RECORDING_ROOM))

    def totals(self, step: int) -> Totals:
        totals = self._totals[step]
        return totals if totals.rows[:, IS_WEIGHTED].any() else replace(totals, squares=None)

    def cuts(self, report: Report) -> Cuts:
        selections = self._plan.selections
        return [(name, self.selected(each), self.selected(selections[each].parent)) for name, each in report.filters]

    def selected(self, selection: int) -> int:
        return int(library().hepdeck_selected(self._handle, self._selections[selection]))

    def recorded(self) -> Mapping[int, Array]:
        """Return each recorded column that has gained values."""
        seconds = {number: array.seconds for number, array in self._subgraph.columns.items() if array}
        found = {}
        for place, number in enumerate(self._subgraph.computations):
            computation, own = self._plan.computations[number], library().hepdeck_seconds(self._handle, place)
            total = own + sum(seconds.get(each, 0.0) for each in computation.inputs) / len(computation.outputs)
            for output in computation.outputs:
                seconds[output] = max(total, seconds.get(output, 0.0))
                if buffers := library().hepdeck_recorded(self._handle, self._columns[output]):
                    array = Array.viewing(self._plan.columns[output].type, buffers.contents, self)
                    present = None if array.rows == self._entries else array.present
                    found[output] = replace(array, present=present, seconds=seconds[output])
        return found

    def _add_columns(self, ends: Collection[int] | None) -> None:
        computations = set(self._subgraph.computations)
        for number, array in self._subgraph.columns.items():
            column = self._plan.columns[number]
            code = column.type.dtype if column.type.is_flat else "O0"
            is_computed = column.computation in computations
            is_kept = ends is not None and column.type.is_flat and number not in self._plan.transient
            library().hepdeck_add_column(
                self._handle,
                *(code[0].encode(), int(code[1]), column.type.shape == "List", array and array.native()),
                *(is_computed, is_computed and is_kept),
                0 if number in (ends or ()) else _COSTLY_SECONDS_PER_BYTE,
            )


def _sizes(numbers: list[int]) -> bytes:
    return np.array(numbers, np.uintp).tobytes()
