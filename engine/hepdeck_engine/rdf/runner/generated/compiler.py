"""Has Cling compile each expression's loop once, and keeps the addresses of those and of histograms' axes."""

import ctypes
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.loop.plan import Axis
from hepdeck_engine.rdf.interpreter import declare, support
from hepdeck_model.errors import RunError

_FIND_BIN = "hepdeck::FindBinOf"


class Compiler:
    def __init__(self) -> None:
        self._addresses: dict[str, int] = {}
        self._axes: dict[Axis, Any] = {}
        self.latest: list[str] = []
        """The names of the loops that have been compiled since this list was last cleared."""
        self.seconds = 0.0
        """The CPU time of all compiling so far."""

    def __len__(self) -> int:
        return len(self._addresses)

    def compile(self, sources: Mapping[str, str]) -> None:
        """Compile those that are new, all at once. Cling is slow to give an address, so the code stores its own."""
        new = {name: text for name, text in {_FIND_BIN: "", **sources}.items() if name not in self._addresses}
        if not new:
            return
        began = time.process_time()
        support("generated/expression_loop.hxx")
        if any("WholeSample" in text for text in new.values()):
            support("sample_info.hxx")
        table = (ctypes.c_void_p * len(new))()
        stores = "".join(
            f"reinterpret_cast<void**>({ctypes.addressof(table)}ull)[{place}] = reinterpret_cast<void*>(&{name}), "
            for place, name in enumerate(new)
        )
        declare("\n".join(new.values()))
        # In a global's initializer, Cling would not load the libraries that the loops need.
        ROOT.gInterpreter.Calc(f"({stores}0)")
        if not all(table):
            raise RunError("its C++ cannot be linked.")
        self._addresses.update(zip(new, table, strict=True))
        self.latest += [name for name in new if name in sources]
        self.seconds += time.process_time() - began

    def loop(self, name: str) -> int:
        return self._addresses[name]

    def find_bin(self) -> int:
        return self._addresses[_FIND_BIN]

    def axis(self, axis: Axis) -> int:
        if axis not in self._axes:
            limits = (np.array(axis.edges),) if axis.edges else (axis.low, axis.up)
            self._axes[axis] = ROOT.TAxis(axis.bins, *limits)
        return int(ROOT.addressof(self._axes[axis]))


COMPILER = Compiler()
"""A runner has one, as it has one Cling, and gets from its parent what that has compiled."""
