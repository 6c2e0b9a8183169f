"""A digest of all that a Python function computes with, which is the same in every kernel."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from hepdeck_engine.own_modules import is_own_module

_IMPURE_NAMES = frozenset(["random", "print", "objmode"])


class FunctionDigest:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.is_whole = True
        """Whether the digest covers every value that the function uses."""
        self.is_pure = True
        self.own_modules: set[ModuleType] = set()
        """The user's modules whose functions or values it uses."""
        self._seen: set[int] = set()
        self.text = hashlib.sha256(repr(self._described(function, ())).encode()).hexdigest()[:32]

    def _described(self, value: Any, names: tuple[str, ...]) -> object:
        """`names` are those in the code that uses the value, and so the attributes that count of a module."""
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | slice | PurePath):
            return repr(value)
        if isinstance(value, tuple | list | frozenset):
            parts = [repr(self._described(each, names)) for each in value]
            return (getattr(value, "_fields", ()), sorted(parts) if isinstance(value, frozenset) else parts)
        if isinstance(value, dict):
            return ("dict", self._described(list(value.items()), names))
        if isinstance(value, partial):
            return self._described((value.func, value.args, value.keywords), names)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return (str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest())
        if isinstance(value, CodeType):
            return (value.co_code, value.co_names, value.co_argcount, self._described(value.co_consts, ()))
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if hasattr(value, "py_func"):  # compiled by Numba
            return (self._described(value.py_func, ()), repr(value.targetoptions), repr(value.locals))
        if isinstance(value, FunctionType) and (value.__module__ == "__main__" or is_own_module(value.__module__)):
            return self._function(value)
        if isinstance(value, FunctionType | BuiltinFunctionType | np.ufunc | type):
            module = getattr(value, "__module__", None) or ""
            self.is_whole &= module != "__main__" and not is_own_module(module)
            self.is_pure &= self.is_whole and "random" not in f"{module} {value!r}"
            return (module, value.__name__)
        self.is_pure = self.is_whole = False
        return None

    def _function(self, function: FunctionType) -> object:
        if id(function) in self._seen:
            return function.__qualname__
        self._seen.add(id(function))
        if is_own_module(function.__module__):
            self.own_modules.add(sys.modules[function.__module__])
        names = tuple(dict.fromkeys(_names_in(function.__code__)))
        self.is_pure &= _IMPURE_NAMES.isdisjoint(names)
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        return self._described((function.__code__, function.__defaults__, used, cells), names)

    def _module(self, module: ModuleType, names: tuple[str, ...]) -> object:
        if not is_own_module(module.__name__):
            self.is_pure &= "random" not in module.__name__ and module.__name__.partition(".")[0] not in (
                "ROOT",
                "cppyy",
            )
            return (module.__name__, vars(module).get("__version__"))
        self.own_modules.add(module)
        values = [vars(module)[name] for name in names if vars(module).get(name, module) is not module]
        return self._described(values, names)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
