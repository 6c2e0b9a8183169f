"""Collects the columns, computations and selections of a LoopPlan. What has an equal key is added once."""

from collections.abc import Sequence

from hepdeck_engine.kernel.loop.source import Source
from hepdeck_engine.kernel.reuse.dependencies import Dependencies
from hepdeck_engine.loop.column_types import ColumnType
from hepdeck_engine.loop.plan import ALL_ENTRIES, Column, Computation, Selection
from hepdeck_engine.reuse_key import ReuseKey, digest_of


class Builder:
    def __init__(self) -> None:
        self.columns: list[Column] = []
        self.computations: list[Computation] = []
        self.selections = [Selection(ALL_ENTRIES, -1)]
        self.sources: dict[str, str] = {}
        self._outputs: dict[str, tuple[int, ...]] = {}
        self._selection_numbers: dict[Selection, int] = {}

    def input(self, name: str, type_: ColumnType) -> int:
        self.columns.append(Column(name, type_, ReuseKey(digest_of("input", name, str(type_)))))
        return len(self.columns) - 1

    def computed(
        self,
        source: Source,
        dependencies: Dependencies,
        inputs: Sequence[int],
        outputs: Sequence[tuple[str, ColumnType]],
        *,
        per_sample: bool = False,
    ) -> tuple[int, ...]:
        """Return the numbers of the output columns."""
        keys = [self.columns[each].key for each in inputs]
        values = sorted(dependencies.digests.values())
        digest = digest_of(source.name, source.literals, values, [each.digest for each in keys])
        if digest not in self._outputs:
            per_sample = per_sample or any(each.per_sample for each in keys)
            is_vouched = dependencies.is_vouched or any(each.is_vouched for each in keys)
            self._outputs[digest] = tuple(range(len(self.columns), len(self.columns) + len(outputs)))
            self.columns += [
                Column(name, type_, ReuseKey(f"{digest} {place}", per_sample, is_vouched), len(self.computations))
                for place, (name, type_) in enumerate(outputs)
            ]
            self.computations.append(Computation(source.name, source.literals, tuple(inputs), self._outputs[digest]))
            self.sources[source.name] = source.text
        return self._outputs[digest]

    def selection(self, parent: int, passes: int) -> int:
        selection = Selection(parent, passes)
        if selection not in self._selection_numbers:
            self._selection_numbers[selection] = len(self.selections)
            self.selections.append(selection)
        return self._selection_numbers[selection]
