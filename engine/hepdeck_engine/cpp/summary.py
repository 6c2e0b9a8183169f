"""The summary of what one C++ declaration does by itself. Summaries outlive the parse."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

EXPRESSION = "hepdeck_expression"
"""The prefix of the name of each function that is made of an expression."""
# A lambda's position, and the number of an expression's function, say nothing of what they do.
_PLACE = re.compile(rf"(?<= at )[^()]*:\d+:\d+(?=\))|(?<={EXPRESSION})\w+")


class Place(NamedTuple):
    """The objects that are found by following pointers, references or iterators `depth` times from a variable."""

    variable: str
    depth: int = 0


type Places = frozenset[Place]
type Classes = tuple[tuple[str, tuple[str, ...]], ...]
"""The user's classes that a value is made of, each with its fields."""


@dataclass(frozen=True)
class Variable:
    """A C++ variable that lasts from one entry to the next."""

    id: str
    name: str
    kind: Literal["global", "static"]
    is_constant: bool = False
    is_generator: bool = False
    is_member: bool = False
    """Whether the variable is a member of a class, and so may be private."""
    is_plain: bool = False
    """Whether the variable is a number or an array of numbers."""
    classes: Classes = ()


@dataclass(frozen=True)
class Write:
    place: Place
    is_once: bool
    """Whether the write is in an initializer, or in a block that runs at the first call only."""
    unseen_callee: str | None = None
    """The function's name, if the place is only passed to an unknown function that could change it."""


@dataclass(frozen=True)
class Doubt:
    """A reason why code may not be pure."""

    reason: str
    names: frozenset[str] = frozenset()
    """Giving any of these names to `hepdeck.pure` lifts the impurity."""
    is_once: bool = False
    may_change_anything: bool = False


@dataclass
class Summary:
    id: str
    name: str
    digest: str = ""
    """The digest of the declaration's text, and of what the names in it resolve to."""
    variable: Variable | None = None
    """Set for a global. The other fields, except `types`, then describe its initializer."""
    uses: set[tuple[str, bool]] = field(default_factory=set)
    """The ids of other declarations, each with whether it is used at the first call only."""
    types: set[str] = field(default_factory=set)
    """The ids of the classes and enumerations in a global's type."""
    type: str = ""
    text: str = ""
    """A global's declaration."""
    statics: dict[str, Variable] = field(default_factory=dict)
    stores: set[tuple[Place, Place]] = field(default_factory=set)
    """Pointer assignments: the first place of each pair is made to point to the second."""
    writes: set[Write] = field(default_factory=set)
    doubts: list[Doubt] = field(default_factory=list)
    result: Literal["reference", "pointer"] | None = None
    """Set where a function's result lets its caller change something."""
    call: str | None = None
    """How a function is called from anywhere, if it needs no argument."""
    classes: Classes = ()
    """The user's classes in the result of `call`."""


@dataclass(frozen=True)
class ExpressionInfo:
    code: Mapping[str, str] = field(default_factory=dict)
    """The digest of each declaration that the expression reaches, by name. The expression's own has the empty name."""
    sent: tuple[Variable, ...] = ()
    """The globals whose values come from the kernel."""
    generators: tuple[Variable, ...] = ()
    filled: frozenset[str] = frozenset()
    """The names of the globals in `sent` that the expression fills at its first call."""
    latched: frozenset[str] = frozenset()
    """The names of the globals in `sent` that are read only once in a process, to fill something."""
    latches_unseen: bool = False
    """Whether something is filled once in a process from what cannot be seen, such as a file."""
    impure_reason: str | None = None
    relies_on_vouching: bool = False
    changed_columns: frozenset[int] | None = frozenset()
    """The positions of the columns that the expression may change. None if it may change any."""
    refusal: str | None = None
    """Why the expression cannot be run in chunks."""


def digest(*texts: str) -> str:
    return hashlib.sha256(_PLACE.sub("", repr(texts)).encode()).hexdigest()[:32]


def slot(function: str, role: object) -> Place:
    """Return the place that points to a function's argument at a position, or to its "this" or its "result"."""
    return Place(f"{function} #{role}")


def deeper(places: Places, by: int = 1) -> Places:
    return frozenset(Place(place.variable, place.depth + by) for place in places)
