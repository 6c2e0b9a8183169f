"""Which of a dataset's columns a graph reads, as far as its text shows."""

import pickle
from itertools import pairwise

from hepdeck_engine.reuse.tokens import tokens_of
from hepdeck_engine.tasks import Graph

_NAMING = ("Define", "Redefine", "DefinePerSample", "Alias")
_EXPRESSIONS = {"Filter": slice(1), "Define": slice(1, 2), "Redefine": slice(1, 2), "Vary": slice(1, 2)}


def names_read(graph: Graph) -> list[str]:
    """It may miss a column, and holds other words too. None for a Snapshot, which is left wholly to ROOT."""
    if any(step.name == "Snapshot" for step in graph.steps):
        return []
    read, defined = set[str](), set[str]()
    for step in graph.steps:
        args, _ = pickle.loads(step.arguments)
        if step.name in _NAMING:
            defined.update(map(str, args[:1]))
        for text in args if step.wanted else args[_EXPRESSIONS.get(step.name, slice(0))]:
            if isinstance(text, str):
                read.update(token for before, token in pairwise(["", *tokens_of(text)]) if before not in (".", "->"))
    return sorted(name for name in read - defined if name.isidentifier())
