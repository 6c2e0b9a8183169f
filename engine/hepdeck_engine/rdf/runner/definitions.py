"""Adds to a runner what its graphs need of the kernel's code."""

import ctypes
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import ROOT

from hepdeck_engine.definitions import BlankGlobal, CppText, Definition, Libraries, PythonFunction, local
from hepdeck_engine.own_modules import OwnModuleFinder
from hepdeck_engine.rdf.globals import expose
from hepdeck_engine.rdf.interpreter import declare, support


class Definitions:
    def __init__(self) -> None:
        self._macros = ""

    def add(self, definitions: Sequence[Definition], macros: str) -> None:
        if definitions:
            support("bounds.hxx")
        for is_joined, group in groupby(definitions, _can_be_joined):
            if is_joined:  # so that the compiler can inline across them
                declare("\n".join(each.text for each in group if isinstance(each, CppText)))
            else:
                for each in group:
                    _define(each)
        if macros and (definitions or macros != self._macros):
            declare(f"{macros}\n")
        self._macros = macros


def _can_be_joined(each: Definition) -> bool:
    return isinstance(each, CppText) and not (each.stands_alone or each.is_optional or each.files)


def _define(each: Definition) -> None:
    match each:
        case BlankGlobal():
            support("globals.hxx")
            if each.variable:
                expose(each.variable)
            declare(each.text)
        case CppText(is_optional=True):
            ROOT.gInterpreter.Declare(local(each.text))
        case CppText():
            declare(each.text)
        case PythonFunction():
            sys.meta_path.insert(0, OwnModuleFinder(each.modules, dict(each.files), Path.cwd()))
            pickle.loads(each.pickle)()
        case Libraries():
            _load([str(Path(local(name)).absolute()) for name in each.names])


def _load(paths: list[str]) -> None:
    """Load each library after those that it needs. One that fails is only reported, since no expression may need it."""
    for _ in paths[1:]:
        for path in paths:
            with suppress(OSError):
                ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    for path in paths:
        ROOT.gSystem.Load(path)
