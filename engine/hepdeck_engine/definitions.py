"""What a graph needs of the kernel's code. A runner adds each to what it has, so none restarts it."""

import hashlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from hepdeck_engine.own_modules import OwnModule
from hepdeck_engine.variables import Variable

type Files = tuple[tuple[str, bytes], ...]
"""Contents, by their paths in the runner's directory."""

PREFIX = "$HEPDECK_PREFIX"


@dataclass(frozen=True)
class CppText:
    text: str
    stands_alone: bool = False
    """Cling breaks if it has to load a library between the initializers of two globals in one text."""
    is_optional: bool = False
    """Whether the run goes on if the text does not compile, as for a header that no expression may need."""
    files: Files = ()


@dataclass(frozen=True)
class BlankGlobal:
    """A global without its initializer, which could open a file that only the kernel has, or overwrite one."""

    text: str
    variable: Variable | None
    """None if no expression reads it."""
    files: Files = ()


@dataclass(frozen=True)
class PythonFunction:
    """A C++ function that Python code declares."""

    name: str
    pickle: bytes
    """A function without arguments that does so."""
    digest: str | None
    """Covers all that the result depends on beside the arguments. None if that cannot be told."""
    modules: tuple[OwnModule, ...] = ()
    files: Files = ()
    why_unsent: str | None = None
    source: str = field(default="", compare=False, repr=False)
    """Python that declares it, for a run's provenance. Empty if the function cannot be written as source."""


@dataclass(frozen=True)
class Libraries:
    names: tuple[str, ...]
    files: Files = ()


type Definition = CppText | BlankGlobal | PythonFunction | Libraries


def is_only_text(definition: Definition) -> bool:
    return isinstance(definition, CppText | BlankGlobal) and not definition.files


def digest_of_definitions(definitions: Iterable[Definition]) -> str:
    """Return a digest that is the same in every kernel, unless a Python function's dependencies are not known."""
    described = (each.digest or each if isinstance(each, PythonFunction) else each for each in definitions)
    return hashlib.sha256(repr(list(described)).encode()).hexdigest()


def portable(path: str) -> str:
    """Return the path with a mark in place of this environment's folder, which may be elsewhere on a worker."""
    return path.replace(f"{sys.prefix}/", f"{PREFIX}/")


def local(text: str) -> str:
    return text.replace(f"{PREFIX}/", f"{sys.prefix}/")
