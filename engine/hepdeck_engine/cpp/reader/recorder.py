"""Fills in the summary of one declaration, as its code is walked."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from clang.cindex import Cursor, Type

from hepdeck_engine.cpp.reader import types
from hepdeck_engine.cpp.reader.cursors import id_of, is_library, qualified_name
from hepdeck_engine.cpp.reader.unit import Unit
from hepdeck_engine.cpp.summary import Impurity, Place, Places, Summary, Write, deeper

NOWHERE: Places = frozenset()


class Recorder:
    def __init__(self, unit: Unit, summary: Summary) -> None:
        self.unit = unit
        self.summary = summary
        self.used: dict[str, Cursor] = {}
        self.meanings: list[str] = []
        """What each name has resolved to, in the order of the code."""
        self.is_once = False
        self._temporaries = count()
        self._types: set[str] = set()

    @contextmanager
    def once(self, *, applies: bool = True) -> Iterator[None]:
        before = self.is_once
        self.is_once = before or applies
        try:
            yield
        finally:
            self.is_once = before

    def use(self, declaration: Cursor) -> str:
        """Record one of the user's declarations as used, and return its id."""
        id_ = id_of(declaration)
        self.used.setdefault(id_, declaration)
        self.summary.uses.add((id_, self.is_once))
        return id_

    def use_type(self, type_: Type) -> None:
        """Record the user's classes in the type as used, with the user's operators for them."""
        if (spelling := f"{type_.get_canonical().spelling} {self.is_once}") in self._types:
            return
        self._types.add(spelling)
        for class_ in types.classes_in(type_):
            if not is_library(class_) and not types.is_closure(class_.type):
                self.use(class_)
            for operator in self.unit.operators_for(class_):
                self.use(operator)

    def note_meaning(self, declaration: Cursor) -> None:
        self.meanings.append(f"{qualified_name(declaration)} {declaration.type.get_canonical().spelling}")

    def point(self, pointers: Places, targets: Places) -> None:
        self.summary.stores.update((pointer, target) for pointer in pointers for target in targets)

    def copy(self, into: Places, source: Places, type_: Type) -> None:
        if source and types.holds_pointers(type_):
            self.point(into, deeper(source))

    def temporary(self, targets: Places) -> Places:
        """Return the place of a new object that points to `targets`."""
        if not targets:
            return NOWHERE
        places = frozenset([Place(f"{self.summary.id} temporary {next(self._temporaries)}")])
        self.point(places, targets)
        return places

    def copy_of(self, source: Places, type_: Type) -> Places:
        return self.temporary(deeper(source)) if source and types.holds_pointers(type_) else NOWHERE

    def write(self, places: Places, unseen_callee: str | None = None) -> None:
        self.summary.writes.update(Write(place, self.is_once, unseen_callee) for place in places)

    def note_impurity(self, reason: str, *names: str, may_change_anything: bool = False) -> None:
        self.summary.impurities.append(Impurity(reason, frozenset(names), self.is_once, may_change_anything))
