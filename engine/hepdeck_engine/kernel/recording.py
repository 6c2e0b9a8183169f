"""Has the kernel note all C++ that it is given, and whose runs it makes. ROOT is not loaded for that, only awaited."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

from hepdeck_engine.hooks import distrdf_patches, exit_order, interpreter_calls
from hepdeck_engine.hooks.imports import when_imported

# The C++ of these packages serves only themselves.
_NOT_THE_USERS = (
    "hepdeck_engine",
    "hepdeck_cache",
    "cppyy.",
    "awkward",
    "ROOT._pythonization",
    "ROOT._facade",
    "ROOT._application",
)
_PASSING_ON = ("cppyy", interpreter_calls.__name__, __name__)
_RECORDER = "hepdeck_engine.rdf.kernel.user_code"

type CellOf = Callable[[], tuple[str, int]]
"""Returns the id of the notebook's running cell, or "", and a number for this execution of it."""


class Recording:
    is_late = False
    """Whether Cling may have been given code before."""
    cell_of: CellOf = staticmethod(lambda: ("", 0))


_series: ContextVar[str | None] = ContextVar("series", default=None)


@contextmanager
def series(view: str) -> Iterator[None]:
    """Make the block's runs those of one interactive view, of which History keeps only the latest."""
    token = _series.set(hashlib.sha256(view.encode()).hexdigest()[:32])
    try:
        yield
    finally:
        _series.reset(token)


def current_series() -> str | None:
    return _series.get()


def notebook() -> str:
    """Return the path of this process's notebook or script, or "" if it has none."""
    main = sys.modules["__main__"]
    if getattr(getattr(main, "__spec__", None), "name", "").startswith("hepdeck_server."):
        return "Dataset view"
    # A script that a notebook starts inherits the variable.
    return str(getattr(main, "__file__", None) or os.environ.get("JPY_SESSION_NAME", ""))


@cache
def start() -> None:
    Recording.is_late = "cppyy" in sys.modules
    when_imported("cppyy", _intercept)
    exit_order.close_roots_files_first()
    when_imported(
        "ROOT._numbadeclare",
        lambda module: distrdf_patches.patch_numba(module, _later("python_functions", "declare_with_numba")),
    )
    for package in (distrdf_patches.PACKAGE, distrdf_patches.PACKAGE_IN_6_38):
        when_imported(
            f"{package}.Backends.Base",
            lambda module: distrdf_patches.patch_initialization(module.BaseBackend, _later("initializations", "add")),
        )


def _later(module: str, name: str) -> Callable[..., Any]:
    """Return a function of the recorder, which is imported at its first call, since that starts ROOT."""

    def call(*args: Any) -> Any:
        return getattr(import_module(f"{_RECORDER}.{module}"), name)(*args)

    return call


def _intercept(cppyy: Any) -> None:
    interpreter_calls.intercept(cppyy.gbl, _handle)
    # Declare keeps the GIL, or another thread could collect a ROOT object, and so call Cling, in its middle.
    for name in ("Declare", "ProcessLine", "ProcessLineSynch", "LoadFile", "LoadMacro", "ExecuteMacro"):
        cppyy.gbl.TInterpreter.__dict__[name].overloads.__release_gil__ = name != "Declare"


def _handle(role: interpreter_calls.Role, call: Callable[..., Any], text: Any, *args: Any) -> Any:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in _PASSING_ON:
        frame = frame.f_back
    is_starting = getattr(getattr(sys.modules.get("ROOT"), "__spec__", None), "_initializing", False)  # in Jupyter
    if is_starting or frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS):
        return call(text, *args)
    return _later("interpreter_input", "take")(role, call, str(text), *args)
