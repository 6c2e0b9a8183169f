"""The C++ that workers get, and what the C++ reader has found in it and in the expressions that use it."""

import re
import uuid
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hepdeck_engine.cpp.summary import Summary
from hepdeck_engine.expressions import Expression

_INCLUDED = re.compile(rb'#\s*include\s*["<]([^">\n]+)')


@dataclass(frozen=True)
class SourceCode:
    headers: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    """The code that is declared after the headers, in order."""
    files: tuple[tuple[str, bytes], ...] = ()
    """The content of each file, by its base name or whole path. The headers are among the files."""
    flags: tuple[str, ...] = ()
    """The user's -I and -D flags."""

    @classmethod
    def of(
        cls,
        headers: tuple[str, ...],
        texts: tuple[str, ...],
        names: Container[str],
        read: Callable[[str], bytes],
        flags: tuple[str, ...],
    ) -> "SourceCode":
        """Build the source code from `headers` and `texts`, with each file among `names` that they include."""
        found = {name: read(name) for name in headers}
        waiting = [*found.values(), *(text.encode() for text in texts)]
        while waiting:
            for path in _INCLUDED.findall(waiting.pop()):
                if (name := PurePosixPath(path.decode("latin-1")).name) not in found and name in names:
                    found[name] = read(name)
                    waiting.append(found[name])
        return cls(headers, texts, tuple(sorted(found.items())), flags)


class Extent(NamedTuple):
    """How much of a program there was at some time. A program only grows."""

    program: str
    summaries: int
    roots: int


class Growth(NamedTuple):
    """What a program has gained by further expressions."""

    summaries: dict[str, Summary]
    roots: dict[Expression, str | None]
    checked_expressions: dict[Expression, str]


@dataclass
class Program:
    """The result of parsing. It holds no object of libclang's, so it can be sent to the kernel."""

    source: SourceCode
    summaries: dict[str, Summary] = field(default_factory=dict)
    roots: dict[Expression, str | None] = field(default_factory=dict)
    """The id of each parsed expression's summary. None where the code before it leaves a bracket or comment open."""
    globals: dict[str, str] = field(default_factory=dict)
    """The id of the summary of each global in the texts, by its name."""
    included: dict[Path, bytes] = field(default_factory=dict)
    """The user's headers that are read from the disk, since they have not been distributed."""
    checked_files: dict[str, bytes] = field(default_factory=dict)
    checked_texts: dict[str, str] = field(default_factory=dict)
    checked_expressions: dict[Expression, str] = field(default_factory=dict)
    """The three `checked_` fields hold the code that has subscripts, with bounds checks inserted."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def extent(self) -> Extent:
        return Extent(self.id, len(self.summaries), len(self.roots))

    def since(self, known: Extent | None) -> "Program | Growth":
        """Return what a copy of that extent lacks. A drag of a cut adds thousands of expressions, one at a time."""
        if not (known and known.program == self.id and known.roots):
            return self
        roots = dict(islice(self.roots.items(), known.roots, None))
        checked = {each: self.checked_expressions[each] for each in roots if each in self.checked_expressions}
        return Growth(dict(islice(self.summaries.items(), known.summaries, None)), roots, checked)

    def add(self, growth: Growth) -> None:
        """The roots come last, so an interrupt leaves no expression half known."""
        self.summaries |= growth.summaries
        self.checked_expressions |= growth.checked_expressions
        self.roots |= growth.roots

    def is_of(self, source: SourceCode) -> bool:
        try:
            return source == self.source and all(path.read_bytes() == text for path, text in self.included.items())
        except OSError:
            return False
