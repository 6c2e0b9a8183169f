"""Finds the store of shared columns that a runner uses, and leaves it alone for a while after a fault."""

import math
import os
import time
from collections.abc import Sequence
from functools import cache

from pydantic import TypeAdapter

from hepdeck_cache.shared_columns.tier import SharedColumns
from hepdeck_model.tiers.columns import ColumnsSettings

_VARIABLE = "HEPDECK_COLUMN_STORES"
_DECLARED: TypeAdapter[list[ColumnsSettings]] = TypeAdapter(list[ColumnsSettings])
_PAUSE_SECONDS = 60


def variables(declared: Sequence[ColumnsSettings]) -> dict[str, str]:
    return {_VARIABLE: _DECLARED.dump_json(list(declared)).decode()}


class StoreInUse:
    def __init__(self, declared: Sequence[ColumnsSettings]) -> None:
        self._declared = declared
        self._store: SharedColumns | None = None
        self._next_try = -math.inf
        self.problem: str | None = None

    def get(self) -> SharedColumns | None:
        """Return the first of the declared stores that this user may use. A store of another group is no problem."""
        if not self._store and time.monotonic() >= self._next_try:
            self._next_try, self.problem = time.monotonic() + _PAUSE_SECONDS, None
            for store in map(SharedColumns, self._declared):
                try:
                    store.objects.prepare()
                except OSError as error:
                    if not isinstance(error, PermissionError):
                        self.note_fault(store, error)
                else:
                    self._store, self.problem = store, None
                    break
        return self._store

    def note_fault(self, store: SharedColumns, error: OSError) -> None:
        self._store, self._next_try = None, time.monotonic() + _PAUSE_SECONDS
        self.problem = f"Cannot use the shared {store.location}: {error.strerror}."


@cache
def in_use() -> StoreInUse:
    return StoreInUse(_DECLARED.validate_json(os.environ.get(_VARIABLE, "[]")))
