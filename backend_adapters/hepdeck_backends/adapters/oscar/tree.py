"""The fixed binary tree in which mappers merge: the chunks of each file, and then the files.

It is the engine's own tree for a fan-in of two, so a kernel asks for the merges that the mappers have made anyway.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Span:
    """The chunks from start up to stop of one file, or such a range of a dataset's files."""

    graph: int
    files: int
    start: int
    stop: int
    position: int | None = None
    parts: int = 0
    """With the one before, of the file whose chunks these are."""

    @classmethod
    def of_chunk(cls, graph: int, files: int, position: int, part: int, parts: int) -> "Span":
        return cls(graph, files, part, part + 1, position, parts)._covering(part, part + 1)

    @classmethod
    def of_merge(cls, spans: Sequence["Span"]) -> "Span":
        """The lowest node above all of them, which are in order."""
        return spans[0]._covering(spans[0].start, spans[-1].stop)

    @property
    def name(self) -> str:
        return f"{self.graph}.{'files' if self.position is None else self.position}.{self.start}-{self.stop}"

    @property
    def sibling(self) -> "Span | None":
        """None at the root."""
        width = 1 << (self.stop - self.start - 1).bit_length()
        while width < self._size:
            start = (self.start - self.start % width) ^ width
            if start < self._size:
                return replace(self, start=start, stop=min(start + width, self._size))
            width *= 2
        return None

    @property
    def _size(self) -> int:
        return self.files if self.position is None else self.parts

    def _covering(self, start: int, stop: int) -> "Span":
        width = 1 << (start ^ (stop - 1)).bit_length()
        start -= start % width
        stop = min(start + width, self._size)
        if self.position is not None and (start, stop) == (0, self.parts):
            return Span(self.graph, self.files, self.position, self.position + 1)
        return replace(self, start=start, stop=stop)


@dataclass(frozen=True)
class Node:
    """A partial result."""

    basis: str
    """A digest of all that went into it. Only by this is a result ever taken, so a stale one cannot count."""
    span: Span | None = None
    """None outside the tree."""

    @classmethod
    def merged(cls, nodes: Sequence["Node"], *, is_binary: bool) -> "Node":
        span = Span.of_merge([node.span for node in nodes if node.span]) if is_binary else None
        return cls(digest([node.basis for node in nodes]), span)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]
