"""Leads the formulas that Python gives to trees and to TF1 to the latest definitions."""

from collections.abc import Callable, Iterable
from typing import Any

import ROOT

from hepdeck_engine.kernel.declarations.tokens import names_in

type Rename = Callable[[str, Iterable[str]], str]
"""Takes a text, and the names in it that stay."""

_OF_TREES = {
    "Draw": (0, 1),
    "Scan": (0, 1),
    "Query": (0, 1),
    "Project": (1, 2),
    "GetEntries": (0,),
    "CopyTree": (0,),
    "SetAlias": (1,),
}
"""The positions of the formulas among each method's arguments."""


def lead(rename: Rename) -> None:
    for class_ in (ROOT.TTree, ROOT.TChain):
        for name in _OF_TREES.keys() & class_.__dict__.keys():
            _wrap(class_, name, _OF_TREES[name], rename)
    for class_ in (ROOT.TFormula, ROOT.TF1, ROOT.TF2, ROOT.TF3):
        _wrap(class_, "__init__", (1,), rename)


def _wrap(class_: Any, name: str, positions: tuple[int, ...], rename: Rename) -> None:
    original = class_.__dict__[name]

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = (_renamed(each, self, rename) if at in positions else each for at, each in enumerate(args))
        return original.__get__(self, type(self))(*given, **kwargs)

    setattr(class_, name, method)


def _renamed(argument: Any, owner: Any, rename: Rename) -> Any:
    if isinstance(argument, ROOT.TCut):
        return ROOT.TCut(_renamed(str(argument.GetTitle()), owner, rename))
    if not isinstance(argument, str):
        return argument
    if isinstance(owner, ROOT.TTree):
        return rename(argument, (name for name in names_in(argument) if owner.FindLeaf(name) or owner.GetAlias(name)))
    return rename(argument, "xyzt")
