"""Records what a call does to its object and its arguments, and what its result may point to."""

from collections.abc import Sequence
from dataclasses import dataclass

from clang.cindex import Cursor, Type, TypeKind

from hepdeck_engine.cpp.reader import library, types
from hepdeck_engine.cpp.reader.cursors import FUNCTIONS, K, id_of, is_library, parameters, qualified_name
from hepdeck_engine.cpp.reader.recorder import NOWHERE, Recorder
from hepdeck_engine.cpp.summary import Places, call_place, deeper

CALLBACK = "callback"
"""Stands for whichever function a pointer or a std::function holds."""
ANY = "any"
"""The role of an argument whose position is not known, since a library passes it."""


@dataclass(frozen=True)
class Argument:
    places: Places
    type: Type
    variable: str = ""
    """The name that the argument's expression begins with."""


class Calls:
    def __init__(self, recorder: Recorder) -> None:
        self._record = recorder

    def resolved(self, callee: Cursor, this: Argument | None, arguments: Sequence[Argument]) -> Places:
        record = self._record
        if this and types.is_closure(this.type):
            is_call = callee.spelling == "operator()"
            return self.indirect(this, arguments) if is_call else self._as_callback(this)
        if callee.kind == K.CONSTRUCTOR and types.is_closure(callee.semantic_parent.type):
            return NOWHERE
        record.note_meaning(callee)
        if is_library(callee):
            for argument in filter(None, (this, *arguments)):
                record.use_type(argument.type)
            record.use_type(callee.semantic_parent.type if callee.kind == K.CONSTRUCTOR else callee.result_type)
            if this and callee.spelling == "operator()" and types.class_name(this.type) == "function":
                return self.indirect(this, arguments)
            if not library.is_pure(callee):
                self._unseen(callee, this)
            return self._library(callee, this, arguments)
        if callee.is_default_method():
            record.use(callee.semantic_parent)
            return self._library(callee, this, arguments)
        targets = [callee, *self._overriders(callee)]
        if callee.get_definition() is None and not callee.is_pure_virtual_method():
            record.use(callee)
            self._unseen(callee, this)
            return self._library(callee, this, arguments, is_known=False)
        return frozenset().union(*(self._own(target, this, arguments) for target in targets))

    def unresolved(
        self, name: str, candidates: Sequence[Cursor], this: Argument | None, arguments: Sequence[Argument]
    ) -> Places:
        """Record a call in a generic lambda, whose callee depends on types that are not known here."""
        record = self._record
        own = [each for each in record.unit.named(name) if each.kind in FUNCTIONS]
        results = [self._own(each, this, arguments) for each in own]
        everything = [*filter(None, [this]), *arguments]
        for each in own:
            if each.get_definition() is None:
                self._unseen(each, this)
        theirs = [each for each in candidates if is_library(each)]
        if name.startswith("operator"):
            changed = everything[:1] if name == "operator=" or library.changed_arguments(name) == "all" else []
        elif this:
            changed = [] if name in library.UNRESOLVED_PURE_METHODS or own else everything
            if changed and name not in ("push_back", "emplace_back", "insert"):
                record.note_impurity(f"{name} is not known to be pure", name)
        else:
            is_known = name in library.UNRESOLVED_PURE_FUNCTIONS or bool(theirs and all(map(library.is_pure, theirs)))
            if not is_known and (theirs or not own):
                record.note_impurity(f"{name} is not known to be pure", name)
            may_change = any(_may_change(parameter.type) for each in theirs for parameter in parameters(each)[:3])
            is_number = any(each.location.file and "/mathcalls" in each.location.file.name for each in theirs)
            reads = name in library.UNRESOLVED_PURE_FUNCTIONS or is_number or name == "abs" or not may_change
            changed = [] if reads or library.changed_arguments(name) == "none" else everything
        for argument in changed:
            record.write(argument.places | deeper(argument.places))
        self._pass_to_callbacks(everything)
        given = frozenset().union(*(argument.places for argument in everything))
        return given.union(record.temporary(given), deeper(given), *results)

    def indirect(self, function: Argument, arguments: Sequence[Argument]) -> Places:
        key = _callable_key(function.type)
        for position, argument in enumerate(arguments):
            self._record.point(frozenset([call_place(key, position)]), argument.places)
        return deeper(frozenset([call_place(key, "result")]))

    def receive_from(self, caller: str, callee: str, count: int) -> None:
        """Have a function with `count` parameters take the arguments that are given to `caller`."""
        for role in (*range(count), ANY):
            self._record.point(frozenset([call_place(callee, role)]), deeper(frozenset([call_place(caller, role)])))
        self._record.point(frozenset([call_place(caller, "result")]), deeper(frozenset([call_place(callee, "result")])))

    def _own(self, callee: Cursor, this: Argument | None, arguments: Sequence[Argument]) -> Places:
        record = self._record
        id_ = record.use(callee)
        for position, argument in enumerate(arguments):
            record.point(frozenset([call_place(id_, position)]), argument.places)
        if callee.kind == K.CONSTRUCTOR:
            record.use(callee.semantic_parent)
            made = record.temporary(frozenset([call_place(id_, "nothing")]))
            record.point(frozenset([call_place(id_, "this")]), made)
            return made
        if this:
            record.point(frozenset([call_place(id_, "this")]), this.places)
        result = deeper(frozenset([call_place(id_, "result")]))
        is_itself = types.is_reference(callee.result_type) or types.is_dependent(callee.result_type)
        return result if is_itself else record.copy_of(result, callee.result_type)

    def _overriders(self, method: Cursor) -> list[Cursor]:
        if method.kind != K.CXX_METHOD or not method.is_virtual_method():
            return []
        alike = (each for each in self._record.unit.named(method.spelling) if each.kind == K.CXX_METHOD)
        return [each for each in alike if each.is_virtual_method() and id_of(each) != id_of(method)]

    def _unseen(self, callee: Cursor, this: Argument | None) -> None:
        name = qualified_name(callee)
        names = [name, callee.spelling, *([this.variable] if this else [])]
        if callee.kind in (K.CXX_METHOD, K.CONSTRUCTOR, K.CONVERSION_FUNCTION):
            names += [qualified_name(callee.semantic_parent), callee.semantic_parent.spelling]
        self._record.note_impurity(f"{name} is not known to be pure", *names)

    def _library(
        self, callee: Cursor, this: Argument | None, arguments: Sequence[Argument], *, is_known: bool = True
    ) -> Places:
        record, name = self._record, callee.spelling
        is_known = is_known and (library.is_pure(callee) or callee.is_default_method())
        unseen = None if is_known else qualified_name(callee)
        is_algorithm = bool(this and name == "operator()" and "ranges::" in this.type.get_canonical().spelling)
        if this and is_algorithm:
            name, this = this.variable, None
        carried = frozenset().union(*(deeper(each.places) for each in arguments if types.holds_pointers(each.type)))
        if this and not callee.is_const_method() and library.changes_its_object(name, types.class_name(this.type)):
            record.write(this.places, unseen)
            record.point(this.places, carried)
        for places in _changed(callee, name, arguments, is_known=is_known, by_forwarding=is_algorithm):
            record.write(places, unseen)
        self._pass_to_callbacks([*filter(None, [this]), *arguments])

        if callee.kind == K.CONSTRUCTOR:
            made = callee.semantic_parent.type
            bound = frozenset().union(*(each.places for each in arguments)) if types.is_pointer_like(made) else NOWHERE
            is_copy = callee.is_copy_constructor() or callee.is_move_constructor() or "iterator" in name
            return record.temporary(carried if is_copy else carried | bound) if types.holds_pointers(made) else NOWHERE
        if not this:
            owners = frozenset().union(*(each.places for each in arguments if not types.is_pointer_like(each.type)))
            sources = frozenset().union(*(each.places for each in arguments))
            inside = sources | carried if name.startswith("operator") else sources
        elif types.is_pointer_like(this.type):
            owners = NOWHERE
            inside = deeper(this.places) if name in ("operator*", "operator[]", "get", "front", "back") else this.places
            carried |= deeper(this.places)
        else:
            owners = inside = this.places
            carried |= deeper(this.places)
        if types.is_reference(callee.result_type):
            return inside
        if name in ("Clone", "make_unique", "make_shared") or not types.holds_pointers(callee.result_type):
            return NOWHERE
        return record.temporary(owners | carried)

    def _pass_to_callbacks(self, arguments: Sequence[Argument]) -> None:
        """A library may call a function that it is given, with any of its other arguments or their elements."""
        for function in arguments:
            if _is_callable(function.type):
                given = frozenset().union(*(each.places for each in arguments if each is not function))
                self._record.point(frozenset([call_place(_callable_key(function.type), ANY)]), given | deeper(given))
                self._record.point(frozenset([call_place(_callable_key(function.type), "this")]), function.places)
                if len(arguments) == 1:  # as when a std::function is made from it
                    self._as_callback(function)

    def _as_callback(self, function: Argument) -> Places:
        self.receive_from(CALLBACK, _callable_key(function.type), 8)
        return NOWHERE


def _changed(
    callee: Cursor, name: str, arguments: Sequence[Argument], *, is_known: bool, by_forwarding: bool
) -> list[Places]:
    which = library.changed_arguments(name) if is_known else "all"
    if name == "move" and len(arguments) == 1:
        is_emptied = types.class_of(arguments[0].type) is not None and not arguments[0].type.is_const_qualified()
        return [arguments[0].places] if is_emptied else []
    if which == "none" or (is_known and callee.kind == K.CONSTRUCTOR):
        return []
    declared = list(callee.type.argument_types()) if callee.type.kind == TypeKind.FUNCTIONPROTO else []
    template = callee.specialized_template
    written = [each.type.spelling for each in parameters(template)] if template is not None else []
    changed = []
    for position, argument in enumerate(arguments):
        type_ = declared[position] if position < len(declared) else argument.type
        is_forwarded = bool(written) and "&&" in written[min(position, len(written) - 1)]
        if not types.points_to_mutable(type_) or (is_forwarded and not (by_forwarding or name == "shuffle")):
            continue
        if types.is_reference(type_):
            changed.append(argument.places)
        elif not name.startswith("operator") and not (is_known and callee.kind == K.CXX_METHOD and name == "erase"):
            changed.append(deeper(argument.places))
    return changed[-1:] if which == "last" else changed


def _may_change(parameter: Type) -> bool:
    """A template's parameter that is taken by value may be an iterator."""
    return types.points_to_mutable(parameter) or "iter" in parameter.spelling.lower()


def _is_callable(type_: Type) -> bool:
    type_ = types.unreferenced(type_)
    target = type_.get_pointee() if types.is_pointer(type_) else type_
    class_ = types.class_of(type_)
    return target.kind == TypeKind.FUNCTIONPROTO or (
        class_ is not None and (not is_library(class_) or class_.spelling == "function")
    )


def _callable_key(type_: Type) -> str:
    class_ = types.class_of(type_)
    return CALLBACK if class_ is None or is_library(class_) else types.closure_name(type_)
