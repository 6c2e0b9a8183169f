"""What the kernel sends to the C++ reader: the compiler's settings once, and then requests."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hepdeck_engine.cpp.program import Extent, SourceCode
from hepdeck_engine.expressions import Expression


class CompilerSettings(NamedTuple):
    flags: list[str]
    """The compiler's flags, which give the libraries' folders with -isystem."""
    root_headers: Path
    cache: Path | None
    """The folder for the precompiled prelude. Without one, every parse reads the prelude."""


@dataclass(frozen=True)
class Request:
    source: SourceCode
    expressions: tuple[Expression, ...] = ()
    is_awaited: bool = True
    known: Extent | None = None
    """What the kernel has of the program already."""
