"""Pairs the graphs and the steps of two runs. Their ids say nothing: they only count the calls on a dataframe."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence

from hepdeck_model.provenance import Graph, Step

type Pair[T] = tuple[T | None, T | None]

_SELECTING = ("Filter", "FilterAvailable", "FilterMissing", "Range", "Redefine", "Vary", "Apply", "DefaultValueFor")


def paired[T](earlier: Sequence[T], later: Sequence[T], *keys: Callable[[T], Hashable]) -> list[Pair[T]]:
    """Pair items by each key in turn, in their order. A key of None pairs nothing. The removed items come first."""
    partners: dict[int, int] = {}
    for key in keys:
        free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for at in sorted(set(range(len(earlier))).difference(partners.values())):
            free[key(earlier[at])].append(at)
        free.pop(None, None)
        for at, item in enumerate(later):
            if at not in partners and (candidates := free.get(key(item))):
                partners[at] = candidates.popleft()
    removed = sorted(set(range(len(earlier))).difference(partners.values()))
    pairs: list[Pair[T]] = [(earlier[at], None) for at in removed]
    return pairs + [(earlier[partners[at]] if at in partners else None, item) for at, item in enumerate(later)]


def paired_graphs(earlier: Sequence[Graph], later: Sequence[Graph]) -> list[Pair[Graph]]:
    def urls(graph: Graph) -> Hashable:
        return tuple(file.url for sample in graph.input.samples for file in sample.files)

    return paired(earlier, later, urls, lambda graph: graph.input.name, lambda _: 0)


class PairedSteps:
    def __init__(self, earlier: Sequence[Step], later: Sequence[Step]) -> None:
        self._steps = _with_parents(earlier) | _with_parents(later)

        def cuts(step: Step) -> Hashable:
            return tuple(each.call for each in self.above(step))

        self.pairs = paired(
            earlier,
            later,
            lambda step: (step.call, step.label, cuts(step)),
            lambda step: (step.call, step.label),
            lambda step: (step.method, step.label) if step.label else None,
            # Two columns or histograms with different names are different things, but a cut need not have a name.
            lambda step: (step.method, cuts(step)) if step.method.startswith("Filter") else None,
            lambda step: step.method if step.method.startswith("Filter") and not step.label else None,
        )
        self._later_of = {id(old): new for old, new in self.pairs if old and new}
        self._in_both = {id(new) for new in self._later_of.values()}

    def above(self, step: Step) -> tuple[Step, ...]:
        """Return the steps above one that choose its entries or change its columns."""
        return self._steps[id(step)][1]

    def is_repositioned(self, old: Step, new: Step) -> bool:
        """Whether other cuts apply to a step, apart from those that were added or removed."""
        before = [id(self._later_of[id(each)]) for each in self.above(old) if id(each) in self._later_of]
        return before != [id(each) for each in self.above(new) if id(each) in self._in_both]

    def has_moved(self, old: Step, new: Step) -> bool:
        """Whether the step is repositioned, and not just along with its parent."""
        parents = self._steps[id(old)][0], self._steps[id(new)][0]
        has_same_parent = parents[0] is not None and self._later_of.get(id(parents[0]), old) is parents[1]
        return not has_same_parent and self.is_repositioned(old, new)


def _with_parents(steps: Iterable[Step]) -> dict[int, tuple[Step | None, tuple[Step, ...]]]:
    """Return each step's parent and the selecting steps above it, by the step's identity."""
    below: dict[int, tuple[Step | None, tuple[Step, ...]]] = {}
    found = {}
    for step in steps:
        found[id(step)] = _, above = below.get(step.parent, (None, ()))
        below[step.id] = (step, (*above, step) if step.method in _SELECTING else above)
    return found
