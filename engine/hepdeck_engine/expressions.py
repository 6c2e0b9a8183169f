"""The C++ expression of a step, and which of its names are columns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# The position of the expression among each call's arguments. Its keyword is always `expression`.
_POSITIONS = {"Filter": 0, "Define": 1, "Redefine": 1, "DefinePerSample": 1, "Vary": 1}
CALLS_WITH_CODE = tuple(_POSITIONS)
# RDataFrame finds columns in the text, before any compiler sees it: names with their dots, and #name for a size.
_NAME = re.compile(
    r"""(?sx) //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\])*" | \.?\d[\w.']* | '(?:\\.|[^'\\])*'
    | (\#?[^\W\d]\w*(?:\.\w+)*)"""
)
_TOKEN = re.compile(
    r"""(?sx) //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\])*" | \.?\d(?:[eEpP][-+]|[\w.'])* | '(?:\\.|[^'\\])*' | \w+ | \S"""
)
SIZE_PREFIX = "R_rdf_sizeof_"
_SHOWN_LENGTH = 60


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    written: str
    """The name as the expression spells it: #v stands for the column R_rdf_sizeof_v."""


@dataclass(frozen=True)
class Expression:
    code: str
    columns: tuple[Column, ...] = ()
    other_names: frozenset[str] = frozenset()
    """The names in the code that are not columns of the dataset's first file."""
    checked_code: str | None = field(default=None, compare=False)
    """The code with a bounds check at each subscript, if it has any subscript."""

    @classmethod
    def of(cls, code: str, type_of: Callable[[str], str | None]) -> "Expression":
        """Find the columns in `code`. `type_of` returns None for a name that is not a column."""
        columns: dict[str, Column] = {}
        others = set()
        for dotted in dict.fromkeys(match[1] for match in _NAME.finditer(code) if match[1]):
            for written in reversed(list(prefixes(dotted))):
                name = written.replace("#", SIZE_PREFIX)
                if (kind := type_of(name)) is not None:
                    columns[name] = Column(name, kind, written)
                    break
                others.add(name)
        return cls(code, tuple(columns.values()), frozenset(others))

    @property
    def has_return(self) -> bool:
        """Whether the code has a `return`, by RDataFrame's own test. RDataFrame puts one before code that has none."""
        return bool(re.search(r"\breturn\b", self.code))

    @property
    def lacks_own_return(self) -> bool:
        """Whether each `return` is in a call's arguments, a comment or a string, so that the code gives no value."""
        depth = 0
        for token in expression_tokens(self.code) if self.has_return else ():
            depth += (token[0] == "(") - (token[0] == ")")
            if token[0] == "return" and depth <= 0:
                return False
        return self.has_return

    @property
    def shown(self) -> str:
        text = " ".join(self.code.split())
        return text if len(text) <= _SHOWN_LENGTH else f"{text[: _SHOWN_LENGTH - 1]}…"


def expression_tokens(code: str) -> list[re.Match[str]]:
    """Return the tokens without comments. A # begins no directive here, since #name is a column's size."""
    return [token for token in _TOKEN.finditer(code) if not token[0].startswith(("//", "/*"))]


def code_in(call: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Return the argument that is the call's expression, or None."""
    if call not in _POSITIONS:
        return None
    return args[_POSITIONS[call]] if len(args) > _POSITIONS[call] else kwargs.get("expression")


def with_code(call: str, args: Sequence[Any], kwargs: Mapping[str, Any], code: str) -> tuple[list[Any], dict[str, Any]]:
    """Return the call's arguments, with `code` as the expression."""
    position = _POSITIONS[call]
    if len(args) > position:
        return [*args[:position], code, *args[position + 1 :]], dict(kwargs)
    return list(args), {**kwargs, "expression": code}


def prefixes(dotted: str) -> Iterator[str]:
    parts = dotted.split(".")
    return (".".join(parts[:count]) for count in range(1, len(parts) + 1))
