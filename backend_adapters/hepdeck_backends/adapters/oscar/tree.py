"""The fixed binary tree in which mappers merge: the chunks of each file, and then the files.

It is the engine's own tree for a fan-in of two, so a kernel asks for the merges that the mappers have made anyway.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Span:
    """A node of the merge tree: a half-open range of one file's chunks, or of a dataset's files."""

    graph: int
    files: int
    start: int
    stop: int
    position: int | None = None
    parts: int = 0
    """`position` and `parts` give the file's place in the dataset and its number of chunks, for a range of chunks."""

    @classmethod
    def of_chunk(cls, graph: int, files: int, position: int, part: int, parts: int) -> "Span":
        return cls(graph, files, part, part + 1, position, parts)._covering(part, part + 1)

    @classmethod
    def of_merge(cls, spans: Sequence["Span"]) -> "Span":
        """Return the lowest node that covers all of `spans`, which must be in order."""
        return spans[0]._covering(spans[0].start, spans[-1].stop)

    @property
    def name(self) -> str:
        return f"{self.graph}.{'files' if self.position is None else self.position}.{self.start}-{self.stop}"

    @property
    def sibling(self) -> "Span | None":
        """The span that this one is merged with, or None at the root."""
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

    fingerprint: str
    """A digest of everything that went into the result. Results are looked up only by it, so none is ever stale."""
    span: Span | None = None
    """The result's position in the merge tree, or None if it is not part of the tree."""

    @classmethod
    def merged(cls, nodes: Sequence["Node"], *, is_binary: bool) -> "Node":
        span = Span.of_merge([node.span for node in nodes if node.span]) if is_binary else None
        return cls(digest([node.fingerprint for node in nodes]), span)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]
