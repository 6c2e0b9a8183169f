"""Holds what the user has declared with `pure` and `scratch`, where a compiler cannot tell."""

import re
from dataclasses import dataclass

from hepdeck_model.errors import InputError

_NAME = re.compile(r"(?:::)?([^\W\d]\w*(?:::[^\W\d]\w*)*)")

_vouched: set[str] = set()
_scratch: set[str] = set()


@dataclass(frozen=True)
class Assumptions:
    vouched: frozenset[str] = frozenset()
    scratch: frozenset[str] = frozenset()
    unsent: frozenset[str] = frozenset()
    """The globals that keep, on workers, the values that their declarations give them."""
    models: frozenset[str] = frozenset()
    """The globals that each worker loads from a copy of the kernel's files, and that never change."""


def pure(*names: str) -> None:
    """Vouch for C++ that hepdeck cannot see into, such as a shared library's, so that its results can be reused.

    A name is that of a function, a method, a class, or a variable whose methods are called. Each must depend only on
    its arguments and on the distributed code and files, and must change nothing.
    """
    _vouched.update(_checked(names, "pure takes C++ names, as in hepdeck.pure('top_mass', 'jets::corrected')."))


def scratch(*names: str) -> None:
    """Say that each worker may keep its own copy of these C++ globals or statics, and change it.

    The kernel's values are not sent. No result may depend on what another entry or expression has left in one.
    """
    _scratch.update(_checked(names, "scratch takes the names of C++ variables, as in hepdeck.scratch('buffer')."))


def current() -> Assumptions:
    return Assumptions(frozenset(_vouched), frozenset(_scratch))


def _checked(names: tuple[str, ...], usage: str) -> list[str]:
    matches = [_NAME.fullmatch(name) if isinstance(name, str) else None for name in names]
    if not matches or not all(matches):
        raise InputError(usage)
    return [match[1] for match in matches if match]
