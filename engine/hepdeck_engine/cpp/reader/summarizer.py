"""Makes the summaries of a declaration and of all that it uses."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor, Type

from hepdeck_engine.cpp.reader import types
from hepdeck_engine.cpp.reader.calls import Calls
from hepdeck_engine.cpp.reader.cursors import (
    CLASSES,
    FUNCTIONS,
    K,
    id_of,
    is_library,
    parameters,
    qualified_name,
    text_of,
)
from hepdeck_engine.cpp.reader.recorder import Recorder
from hepdeck_engine.cpp.reader.unit import Unit, names_in
from hepdeck_engine.cpp.reader.walker import Walker
from hepdeck_engine.cpp.summary import Place, Summary, call_place, deeper, digest
from hepdeck_engine.variables import Variable

_NAMES_THAT_LIBRARIES_CALL = ("begin", "end", "size", "empty", "data", "push_back", "swap")
_CALLED_UNNAMED = (K.CONSTRUCTOR, K.DESTRUCTOR, K.CONVERSION_FUNCTION)


def summarize(unit: Unit, declaration: Cursor, summaries: dict[str, Summary]) -> str:
    """Add the missing summaries of the declaration and of all that it uses. Return the declaration's id."""
    waiting = {id_of(declaration): declaration}
    while waiting:
        id_, cursor = waiting.popitem()
        if id_ not in summaries:
            recorder = _summarized(unit, id_, cursor.get_definition() or cursor)
            summaries[id_] = recorder.summary
            waiting.update(recorder.used)
    return id_of(declaration)


def _summarized(unit: Unit, id_: str, declaration: Cursor) -> Recorder:
    recorder = Recorder(unit, Summary(id_, qualified_name(declaration)))
    walker = Walker(recorder)
    if declaration.kind in FUNCTIONS:
        texts = _function(recorder, walker, declaration)
    elif declaration.kind in CLASSES:
        texts = _class(recorder, walker, declaration)
    elif declaration.kind in (K.VAR_DECL, K.UNEXPOSED_DECL):
        texts = _global(recorder, walker, declaration)
    else:
        texts = [text_of(declaration)]
        for child in declaration.get_children():
            walker.visit(child)
    if not is_library(declaration) and (error := unit.error_in(declaration)):
        names = sorted(names_in(declaration))
        recorder.note_impurity(
            f"it cannot be read without code that is out of sight ({error})",
            *(name for name in names if f"'{name}'" in error),
            may_change_anything=True,
        )
        texts += [token.spelling for token in declaration.get_tokens()]
        for other in (other for name in names for other in unit.named(name)):
            recorder.use(other)
    recorder.summary.digest = digest(recorder.summary.name, *texts, *recorder.meanings)
    return recorder


def _function(recorder: Recorder, walker: Walker, function: Cursor) -> list[str]:
    summary = recorder.summary
    walker.function(function)
    summary.is_only_declared = not (function.is_definition() or is_library(function))
    texts = [text_of(function), function.type.get_canonical().spelling]
    if function.canonical != function:  # which may have the default arguments
        texts.append(text_of(function.canonical))
        for parameter in parameters(function.canonical):
            for child in parameter.get_children():
                walker.visit(child)
    # In a file where a column has another type, the call may go to another overload.
    count, template = len(parameters(function)), function.specialized_template
    for other in recorder.unit.named(function.spelling):
        is_rival = (
            other.kind in (K.FUNCTION_DECL, K.FUNCTION_TEMPLATE) and id_of(other) != summary.id and other != template
        )
        if is_rival and qualified_name(other) == summary.name and len(parameters(other)) == count:
            texts.append(text_of(other))
    if types.points_to_mutable(function.result_type):
        summary.result = "reference" if types.is_reference(function.result_type) else "pointer"
        is_free = function.kind == K.FUNCTION_DECL or (function.kind == K.CXX_METHOD and function.is_static_method())
        if is_free and not count and template is None:
            summary.call = f"{summary.name}()"
            recorder.summary.classes = tuple(_classes(function.result_type).items())
    return texts


def _class(recorder: Recorder, walker: Walker, class_: Cursor) -> list[str]:
    """Walk a class's data, and the methods that run without being named. Other methods count where they are called."""
    texts = [class_.displayname]
    members = list(class_.get_children())
    if not any(member.kind.is_declaration() for member in members) and class_.specialized_template is not None:
        recorder.use(class_.specialized_template)  # libclang shows no members of an implicit instance
        texts.append(class_.type.get_canonical().spelling)
    for member in members:
        if member.kind == K.FRIEND_DECL:
            for friend in (each for each in member.get_children() if each.kind in FUNCTIONS):
                if friend.spelling.startswith("operator") or friend.spelling in _NAMES_THAT_LIBRARIES_CALL:
                    recorder.use(friend)
        elif member.kind in FUNCTIONS:
            is_virtual = member.kind == K.CXX_METHOD and member.is_virtual_method()
            if (
                member.kind in _CALLED_UNNAMED
                or is_virtual
                or member.spelling in _NAMES_THAT_LIBRARIES_CALL
                or member.spelling.startswith(("operator", class_.spelling + "<"))
            ):
                id_ = recorder.use(member)
                if member.spelling == "operator()":
                    key = types.closure_name(class_.type)
                    Calls(recorder).receive_from(key, id_, len(parameters(member)))
                    recorder.point(frozenset([call_place(id_, "this")]), deeper(frozenset([call_place(key, "this")])))
        elif member.kind in (K.FIELD_DECL, K.CXX_BASE_SPECIFIER):
            texts.append(text_of(member) if member.kind == K.FIELD_DECL else member.type.get_canonical().spelling)
            recorder.use_type(member.type)
            recorder.summary.type += f"{member.type.get_canonical().spelling};"
            for child in member.get_children():
                walker.visit(child)
    return texts


def _global(recorder: Recorder, walker: Walker, variable: Cursor) -> list[str]:
    summary = recorder.summary
    # libclang shows little of a variable template's instance. Cling refuses the bare name of a mutable instance.
    if variable.kind == K.UNEXPOSED_DECL and types.is_constant(variable.type):
        for other in recorder.unit.named(variable.spelling):
            recorder.meanings.append(text_of(other))
        recorder.note_impurity(f"{summary.name} is not known to be constant", summary.name)
        return [text_of(variable)]
    if types.is_stateless(variable.type):
        return [variable.type.spelling]
    # The compiler takes a type that it does not know for int, and leaves auto as it is.
    is_auto = bool(re.match(r"(const )?auto\b", variable.type.get_canonical().spelling))
    is_known = is_library(variable) or not (is_auto or recorder.unit.error_in(variable))
    if not is_known:
        recorder.note_impurity(f"the type of {summary.name} is out of sight", summary.name, may_change_anything=True)
    summary.variable = Variable(
        summary.id,
        summary.name,
        "global",
        is_constant=types.is_constant(variable.type),
        is_generator=types.is_generator(variable.type),
        is_member=variable.semantic_parent.kind in CLASSES,
        is_plain=is_known and types.is_plain(variable.type),
        number_format=types.number_format(variable.type),
        classes=tuple(_classes(variable.type).items()),
    )
    if is_library(variable):
        return []
    recorder.use_type(variable.type)
    summary.types = {id_ for id_, _ in summary.uses}
    summary.type = variable.type.get_canonical().spelling
    with recorder.once():
        walker.initialize(variable, Place(summary.id))
        if variable.get_definition() is None and not any(
            child.kind.is_expression() for child in variable.get_children()
        ):
            recorder.note_impurity(f"{summary.name} is defined out of sight", summary.name, variable.spelling)
    return [text_of(variable), summary.type]


def _classes(type_: Type, found: dict[str, tuple[str, ...]] | None = None) -> dict[str, tuple[str, ...]]:
    found = {} if found is None else found
    for class_, fields in _own_classes(type_):
        if class_ not in found:
            found[class_] = tuple(map(qualified_name, fields))
            for field in fields:
                _classes(field.type, found)
    return found


def _own_classes(type_: Type) -> Iterator[tuple[str, list[Cursor]]]:
    for class_ in types.classes_in(type_):
        if (fields := types.fields_of(class_.type)) is not None:
            yield class_.type.get_canonical().spelling.replace("(anonymous namespace)::", ""), fields
