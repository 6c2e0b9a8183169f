"""What one declaration does by itself, and what an expression does in all. These outlive the parse."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

EXPRESSION = "hepdeck_expression"
"""How the name of the function that is made of an expression begins."""
# Where a lambda stands, and the number of an expression's function, say nothing of what they do.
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
    """One that lasts from one entry to the next."""

    id: str
    name: str
    kind: Literal["global", "static"]
    is_constant: bool = False
    is_generator: bool = False
    is_member: bool = False
    """Whether it is a class's, and so may be private."""
    is_plain: bool = False
    """Whether it is a number or an array of numbers."""
    classes: Classes = ()


@dataclass(frozen=True)
class Write:
    place: Place
    is_once: bool
    """Whether it is in an initializer, or in a block that runs at the first call only."""
    unseen_callee: str | None = None
    """Set where the place is only given to a function that could change it."""


@dataclass(frozen=True)
class Doubt:
    """A reason why code may not be pure."""

    reason: str
    names: frozenset[str] = frozenset()
    """Vouching for any of them lifts it."""
    is_once: bool = False
    may_change_anything: bool = False


@dataclass
class Summary:
    id: str
    name: str
    digest: str = ""
    """Of its text, and of what the names in it stand for."""
    variable: Variable | None = None
    """Set for a global. Its initializer is in the rest, but for `types`."""
    uses: set[tuple[str, bool]] = field(default_factory=set)
    """The ids of other declarations, each with whether it is used at the first call only."""
    types: set[str] = field(default_factory=set)
    """The ids of the classes and enumerations in a global's type."""
    type: str = ""
    text: str = ""
    """A global's declaration."""
    statics: dict[str, Variable] = field(default_factory=dict)
    stores: set[tuple[Place, Place]] = field(default_factory=set)
    """The first of each pair is made to point to the second."""
    writes: set[Write] = field(default_factory=set)
    doubts: list[Doubt] = field(default_factory=list)
    result: Literal["reference", "pointer"] | None = None
    """Set where a function's result lets its caller change something."""
    call: str | None = None
    """How a function is called from anywhere, if it needs no argument."""
    classes: Classes = ()
    """Of that call's result."""


@dataclass(frozen=True)
class ExpressionInfo:
    code: Mapping[str, str] = field(default_factory=dict)
    """The digest of all declarations that it reaches, by their names. Its own has the empty name."""
    sent: tuple[Variable, ...] = ()
    """The globals whose values come from the kernel."""
    generators: tuple[Variable, ...] = ()
    filled: frozenset[str] = frozenset()
    """The names of those among `sent` that it fills at its first call."""
    latched: frozenset[str] = frozenset()
    """The names of those among `sent` that are read only once in a process, to fill something."""
    latches_unseen: bool = False
    """Whether something is filled once in a process from what cannot be seen, such as a file."""
    impure_reason: str | None = None
    relies_on_vouching: bool = False
    changed_columns: frozenset[int] | None = frozenset()
    """By their positions. None if it may change any."""
    refusal: str | None = None
    """Why it cannot be run in chunks."""


def digest(*texts: str) -> str:
    return hashlib.sha256(_PLACE.sub("", repr(texts)).encode()).hexdigest()[:32]


def slot(function: str, role: object) -> Place:
    """Points to an argument of a function, by its position, or to its "this" or its "result"."""
    return Place(f"{function} #{role}")


def deeper(places: Places, by: int = 1) -> Places:
    return frozenset(Place(place.variable, place.depth + by) for place in places)
