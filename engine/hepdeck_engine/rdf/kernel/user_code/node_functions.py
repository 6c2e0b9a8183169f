"""The user's C++ functions that take a dataframe and return one."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import ROOT

from hepdeck_engine.expressions import Expression
from hepdeck_engine.kernel.declarations.declaration import Declaration
from hepdeck_engine.kernel.declarations.declared_code import DeclaredCode
from hepdeck_engine.kernel.declarations.tokens import names_in

_BOOKING = frozenset(["RNode", "Define", "Redefine", "Filter", "Vary", "Alias"])
_KEEPING_STATE = frozenset(
    ["static", "mutable", "make_shared", "new", "rdfentry_", "tdfentry_", "rdfsampleinfo_", "RSampleInfo"]
)
_NOT_REPEATABLE = frozenset(
    """Aggregate Book Cache Count DefinePerSample DefineSlotEntry Describe Display Fill Foreach ForeachSlot GetNFiles
    Graph GraphAsymmErrors Hist Max Mean Min Profile1D Profile2D Range RedefineSlotEntry Reduce Report Snapshot Stats
    StdDev Sum Take""".split()  # noqa: SIM905
)


def may_take_node(declaration: Declaration) -> bool:
    if declaration.kind != "function":
        return False
    words = declaration.words[: declaration.words.index("{")] if "{" in declaration.words else ()
    return "RNode" in words or ("template" in words and not declaration.mentions.isdisjoint(["Define", "Filter"]))


def expression_for(name: str, args: Sequence[Any], code: DeclaredCode) -> Expression | None:
    """Return an expression that names all that a call may use, or None if the call cannot be repeated for each chunk.

    It does not compile, so the C++ reader takes it to use every declaration with one of those names.
    """
    values = [value for each in args for value in (each if isinstance(each, list | tuple) else [each])]
    if not all(isinstance(value, str | int | float) for value in values):
        return None
    given = frozenset().union(*(names_in(value) for value in values if isinstance(value, str)))
    used = [entry.declaration for entry in code.needed_for([name.rpartition("::")[2], *given])]
    booking = [each for each in used if each.kind != "other" and each.mentions & _BOOKING]
    called = {word for each in booking for before, word in pairwise(each.words) if before in (".", "->")}
    words = given.union(*(each.mentions for each in booking))
    captures = any(pair == ("[", "&") for each in booking for pair in pairwise(each.words))
    if (
        captures
        or words & _KEEPING_STATE
        or called & _NOT_REPEATABLE
        or any(word.startswith("Histo") for word in called)
    ):
        return None
    names = sorted({*(each for declaration in used for each in declaration.names), *given})
    return Expression(f"hepdeck_unseen({', '.join(names)})", other_names=frozenset(names))


def applied(name: str, args: Sequence[Any], frame: Any) -> Any:
    node = ROOT.RDF.AsRNode(frame)
    returned = reduce(getattr, name.split("::"), ROOT)(node, *args)
    return node if returned is None else returned


class NodeFunction:
    """Stands for such a function in Python. Given a cluster's dataframe, it has that book the call."""

    def __init__(self, name: str, function: Any) -> None:
        self._name = name
        self._function = function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if args and not kwargs and (apply := getattr(type(args[0]), "_apply", None)):
            return apply(args[0], self._name, self._function, list(args[1:]))
        return self._function(*args, **kwargs)

    def __getitem__(self, template: Any) -> Any:
        return self._function[template]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)
