"""Describes the user's C++ globals and statics, for the C++ reader, the kernel and runners."""

from dataclasses import dataclass
from typing import Literal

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
    number_format: str = ""
    """The letter that Python's `struct` has for a plain variable's numbers."""
    classes: Classes = ()
