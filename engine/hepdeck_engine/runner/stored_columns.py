"""Chooses which of a chunk's columns are taken from the reuse store, and which are left in it."""

from collections.abc import Collection, Mapping
from functools import reduce

import numpy as np

from hepdeck_engine.loop.plan import ALL_ENTRIES, LoopPlan
from hepdeck_engine.runner.arrays import Array, count_of
from hepdeck_engine.runner.chunk_store import ChunkStore
from hepdeck_engine.runner.evaluation import Evaluation
from hepdeck_engine.tasks import Outcome

# The earliest filter that is this selective decides which entries are kept, since later ones are those that change.
_SELECTIVE = 0.25
_MAX_SHARE = 0.5


class StoredColumns:
    def __init__(self, plan: LoopPlan, store: ChunkStore) -> None:
        self._plan = plan
        self._store = store
        self._found: dict[tuple[int, bool], Array | None] = {}

    def find(self, number: int, *, wants_whole: bool) -> Array | None:
        """Return a column's stored values. A column of the dataset may have two items, of which one has all entries."""
        if self._plan.columns[number].computation is not None:
            return self._item(number, is_whole=False)
        return (None if wants_whole else self._item(number, is_whole=False)) or self._item(number, is_whole=True)

    def keep(
        self,
        evaluation: Evaluation,
        inputs: Mapping[int, Array],
        read: Collection[int],
        outcome: Outcome,
    ) -> bool:
        """Store what saves time, and return whether anything has been stored.

        `read` are those of `inputs` that came from the file.
        """
        self._store.has_read_file = bool(read)
        kept = [
            self._store.keep_column(self._plan.columns[number], array, outcome)
            for number, array in evaluation.recorded().items()
        ]
        whole = {number: array for number, array in inputs.items() if array.present is None}
        if whole and (selected := self._tightly_selected(evaluation, outcome.entries)) is not None:
            for number, array in whole.items():
                if not self._covers(number, selected) and (part := array.only(selected)):
                    kept.append(self._store.keep_column(self._plan.columns[number], part, outcome))
        kept += [
            self._store.keep_column(self._plan.columns[each], inputs[each], outcome, is_whole=True) for each in read
        ]
        return any(kept)

    def _covers(self, number: int, selected: np.ndarray) -> bool:
        part = self._item(number, is_whole=False)
        return bool(part and part.present is not None and not (selected & ~part.present).any())

    def _tightly_selected(self, evaluation: Evaluation, entries: int) -> np.ndarray | None:
        """Return the entries that pass the first tight filter of any branch, if those are few."""
        counts = {number: evaluation.selected(number) for number in (ALL_ENTRIES, *evaluation.bits)}
        for share in (_SELECTIVE, _MAX_SHARE):
            tight = [
                bits
                for number, bits in evaluation.bits.items()
                if counts[number] <= share * entries < counts[self._plan.selections[number].parent]
            ]
            if tight and count_of(selected := reduce(np.bitwise_or, tight)) <= _MAX_SHARE * entries:
                return selected
        return None

    def _item(self, number: int, *, is_whole: bool) -> Array | None:
        if (number, is_whole) not in self._found:
            column = self._plan.columns[number]
            self._found[number, is_whole] = (
                self._store.column(column, is_whole=is_whole) if column.type.is_flat else None
            )
        return self._found[number, is_whole]
