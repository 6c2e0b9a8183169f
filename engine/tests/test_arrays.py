from dataclasses import replace

import numpy as np
import pytest

from hepdeck_engine.loop.column_types import ColumnType
from hepdeck_engine.runner.arrays import Array, no_entries

PRESENT = no_entries(5) | np.array([0b101] + [0] * 15, "u8")
SOUND = Array(ColumnType("List", "bool"), np.ones(3, "b1"), np.array([0, 1, 3], "u4"), PRESENT)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"offsets": None},
        {"offsets": np.array([0, 1, 4], "u4")},
        {"offsets": np.array([0, 9, 3], "u4")},
        {"offsets": np.array([], "u4")},
        {"present": None},
        {"present": PRESENT[:1]},
        {"present": PRESENT | 2},
        {"values": np.array([0, 2, 1], "u1").view("b1")},
    ],
)
def test_arrays_from_another_user_must_fit_together(change):
    assert replace(SOUND, **change).is_sound(5) == (not change)
