"""The summary of what one C++ declaration does by itself. Summaries outlive the parse."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hepdeck_engine.variables import Classes, Variable

EXPRESSION = "hepdeck_expression"
"""The prefix of the name of each function that is made of an expression."""
# A lambda's position, and the number of an expression's function, say nothing of what they do.
_POSITION = re.compile(rf"(?<= at )[^()]*:\d+:\d+(?=\))|(?<={EXPRESSION})\w+")


class Place(NamedTuple):
    """The objects that are found by following pointers, references or iterators `depth` times from a variable."""

    variable: str
    depth: int = 0


type Places = frozenset[Place]


@dataclass(frozen=True)
class Write:
    place: Place
    is_once: bool
    """Whether the write is in an initializer, or in a block that runs at the first call only."""
    unseen_callee: str | None = None
    """The function's name, if the place is only passed to an unknown function that could change it."""


@dataclass(frozen=True)
class Impurity:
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
    """A global's type, or the types of a class's fields and bases."""
    statics: dict[str, Variable] = field(default_factory=dict)
    stores: set[tuple[Place, Place]] = field(default_factory=set)
    """Pointer assignments: the first place of each pair is made to point to the second."""
    writes: set[Write] = field(default_factory=set)
    impurities: list[Impurity] = field(default_factory=list)
    is_only_declared: bool = False
    """Whether it is a function without a definition."""
    result: Literal["reference", "pointer"] | None = None
    """Set where a function's result lets its caller change something."""
    call: str | None = None
    """How a function is called from anywhere, if it needs no argument."""
    classes: Classes = ()
    """The user's classes in the result of `call`."""


def digest(*texts: str) -> str:
    return hashlib.sha256(_POSITION.sub("", repr(texts)).encode()).hexdigest()[:32]


def call_place(function: str, role: object) -> Place:
    """Return the place that points to a function's argument at a position, or to its "this" or its "result"."""
    return Place(f"{function} #{role}")


def deeper(places: Places, by: int = 1) -> Places:
    return frozenset(Place(place.variable, place.depth + by) for place in places)
