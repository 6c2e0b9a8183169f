"""A column's values for the entries of a chunk, in flat arrays."""

import ctypes
import weakref
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hepdeck_engine.loop.column_types import ColumnType
from hepdeck_engine.runner import loop_library
from hepdeck_engine.runner.loop_library import library

_BLOCK_ENTRIES = 1024


def no_entries(entries: int) -> np.ndarray:
    """Return a cleared bit for each entry, filled up to whole blocks."""
    return np.zeros(-(-entries // _BLOCK_ENTRIES) * _BLOCK_ENTRIES // 64, np.uint64)


def count_of(bits: np.ndarray) -> int:
    return int.from_bytes(bits.data).bit_count()


class Buffers:
    """Memory that C++ fills with some columns. It lasts as long as an array that views it."""

    def __init__(self, count: int) -> None:
        self.columns = library().hepdeck_new_buffers(count)
        self.address = ctypes.addressof(self.columns.contents)
        weakref.finalize(self, library().hepdeck_free_buffers, self.address)

    def address_of(self, index: int) -> int:
        return self.address + index * ctypes.sizeof(loop_library.ColumnBuffers)


@dataclass(frozen=True)
class Array:
    type: ColumnType
    values: np.ndarray
    offsets: np.ndarray | None = None
    """For lists, 0 and then the end of each."""
    present: np.ndarray | None = None
    """A bit for each entry that has a value. None if all have."""
    seconds: float = 0.0
    """What it took to read or compute the column, and those that it depends on."""

    @classmethod
    def viewing(cls, type_: ColumnType, buffers: loop_library.ColumnBuffers, owner: object) -> Self:
        def view(buffer: loop_library.Buffer, dtype: str) -> np.ndarray:
            if not buffer.size:
                return np.zeros(0, dtype)
            memory = (ctypes.c_byte * buffer.size).from_address(buffer.data)
            memory.owner = owner
            return np.frombuffer(memory, dtype)

        offsets = view(buffers.offsets, "u4") if buffers.offsets.size else np.zeros(1, "u4")
        present = view(buffers.present, "u8") if buffers.present.size else None
        return cls(type_, view(buffers.values, type_.dtype), offsets if type_.shape == "List" else None, present)

    @property
    def rows(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    @property
    def parts(self) -> dict[str, np.ndarray]:
        named = {"values": self.values, "offsets": self.offsets, "present": self.present}
        return {name: part for name, part in named.items() if part is not None}

    @property
    def size(self) -> int:
        return sum(part.nbytes for part in self.parts.values())

    def is_sound(self, entries: int) -> bool:
        """Whether the native library stays within the arrays as it reads them for a chunk of this many entries."""
        if (self.offsets is not None) != (self.type.shape == "List"):
            return False
        if self.present is not None and len(self.present) != len(no_entries(entries)):
            return False
        if self.rows != (entries if self.present is None else count_of(self.present)):
            return False
        if self.type.dtype == "b1" and (self.values.view("u1") > 1).any():
            return False
        ends = self.offsets
        return ends is None or bool(ends[0] == 0 and ends[-1] == len(self.values) and (ends[1:] >= ends[:-1]).all())

    def native(self) -> loop_library.Array:
        return loop_library.Array(**{name: part.ctypes.data for name, part in self.parts.items()})

    def only(self, chosen: np.ndarray) -> Self | None:
        """Return the values of the entries whose bits are set, or None if one of them is not present."""
        into = Buffers(1)
        if not library().hepdeck_take(
            self.native(), self.values.itemsize, chosen.ctypes.data, len(chosen), into.address
        ):
            return None
        return replace(self.viewing(self.type, into.columns[0], into), present=chosen, seconds=self.seconds)
