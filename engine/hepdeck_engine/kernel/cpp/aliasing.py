"""Finds the objects that each pointer may point to, ignoring order and branches (Andersen's analysis)."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from hepdeck_engine.cpp.summary import Place


class Aliases:
    def __init__(self, stores: Collection[tuple[Place, Place]], owners: Iterable[str]) -> None:
        """Every object that can be reached from one of `owners` counts as part of that owner."""
        self._targets: dict[str, set[str]] = defaultdict(set, {owner: {owner} for owner in owners})
        has_grown = True
        while has_grown:
            has_grown = False
            for pointer, target in stores:
                if found := self.objects(target):
                    for each in self.objects(pointer):
                        has_grown |= not found <= self._targets[each]
                        self._targets[each] |= found

    def objects(self, place: Place) -> set[str]:
        found = {place.variable}
        for _ in range(place.depth):
            found = set().union(*(self._targets.get(each, ()) for each in found))
        return found
