"""Runs code when another module imports a given one, which takes too long to load just in case."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


@cache
def when_imported(name: str, action: Callable[[Any], None]) -> None:
    """Call `action` with the module once it is loaded, or now if it is. A repeated call does nothing."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _finder_for(name).actions.append(action)


@cache
def _finder_for(name: str) -> "_Finder":
    """Python asks no further finder once one has found a module, so one has all the actions."""
    sys.meta_path.insert(0, finder := _Finder(name))
    return finder


class _Finder(MetaPathFinder):
    def __init__(self, name: str) -> None:
        self._name = name
        self.actions: list[Callable[[Any], None]] = []

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path, target) if fullname == self._name else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                for action in self.actions:
                    action(sys.modules[fullname])  # not `module`: ROOT puts another in its place

            # PathFinder makes a loader for each spec, so no other module is affected.
            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
