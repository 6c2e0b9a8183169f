"""What the record of the user's code needs from Cling and cppyy."""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import cppyy.ll
import ROOT

from hepdeck_engine.rdf.interpreter import declare, support


class Prompt:
    """ProcessLine, which returns whether the text has compiled and run."""

    def __init__(self, call: Callable[..., Any] | None = None) -> None:
        self._call = call or ROOT.gInterpreter.ProcessLine
        self.value = 0
        self.error = 0

    def __call__(self, text: str) -> bool:
        error = ctypes.c_int()
        is_interpreters = "EErrorCode" in _signature(self._call)
        cast = cppyy.ll.reinterpret_cast["TInterpreter::EErrorCode*"] if is_interpreters else None
        self.value = self._call(text, cast(ctypes.addressof(error)) if cast else error)
        self.error = error.value
        return not self.error


def reports_errors(call: Callable[..., Any]) -> bool:
    """Whether the method takes a pointer for an error's code, as ProcessLine does."""
    return "* error" in _signature(call)


def _signature(call: Callable[..., Any]) -> str:
    return getattr(call, "func", call).__doc__ or ""


def scope_at(namespaces: Sequence[str]) -> Any:
    """Return Python's object for a C++ namespace, or None if Cling has no such one."""
    scope = cppyy.gbl
    for name in namespaces:
        scope = getattr(scope, name, None)
    return scope


def has_been_looked_up(namespaces: Sequence[str], name: str) -> bool:
    """cppyy keeps each name that Python has asked for: a variable in the namespace's type, the rest in itself."""
    scope = scope_at(namespaces)
    return scope is not None and (name in vars(scope) or not isinstance(vars(type(scope)).get(name, _UNUSED), property))


_UNUSED = property()


def redirect(namespaces: Sequence[str], name: str, target: Callable[[], str], wrap: Callable[[Any], Any]) -> None:
    """Have Python's name stand for the C++ name that `target` returns, as `wrap` changes it."""
    if (scope := scope_at(namespaces)) is None:
        return
    first = None if target() != name else getattr(scope, name, None)
    if target() == name and (first is None or isinstance(vars(type(scope)).get(name), property)):
        return

    def get(_: Any) -> Any:
        return wrap(first if target() == name else getattr(scope, target()))

    setattr(type(scope), name, property(get, lambda _, value: setattr(scope, target(), value)))


@cache
def type_of(name: str) -> str:
    """Return a global's type."""
    speller = f"Type{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    support()
    declare(f"namespace hepdeck {{ std::string {speller}() {{ return Spelled<decltype(::{name})>::Name(); }} }}")
    wrapped = str(getattr(ROOT.hepdeck, speller)())
    return wrapped.partition("<")[2].rpartition(">")[0].replace("(anonymous namespace)::", "").strip()


def memory_of(name: str) -> bytes:
    calculate = ROOT.gInterpreter.Calc
    return ctypes.string_at(calculate(f"(long)std::addressof(::{name})"), calculate(f"sizeof(::{name})"))
