"""Queries on C++ types."""

import re
from collections.abc import Callable, Iterator

from clang.cindex import Cursor, Type, TypeKind

from hepdeck_engine.cpp.reader.cursors import K, is_library

_ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY, TypeKind.DEPENDENTSIZEDARRAY)
_REFERENCES = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
_DEPENDENT = (TypeKind.DEPENDENT, TypeKind.UNEXPOSED, TypeKind.AUTO)
_POINTER_LIKE = re.compile(r"(?i).*(iterator|_ptr|_ptr_access|span|_view|reference|reference_wrapper|subrange)")
_ENGINE = re.compile(r"\w+_engine|TRandom")


def is_reference(type_: Type) -> bool:
    return type_.get_canonical().kind in _REFERENCES


def is_pointer(type_: Type) -> bool:
    return bool(type_.get_canonical().kind == TypeKind.POINTER)


def is_array(type_: Type) -> bool:
    return type_.get_canonical().kind in _ARRAYS


def is_dependent(type_: Type) -> bool:
    return type_.get_canonical().kind in _DEPENDENT


def is_closure(type_: Type) -> bool:
    return closure_name(type_).startswith("(lambda at ")


def closure_name(type_: Type) -> str:
    return str(unreferenced(type_).spelling.removeprefix("const "))


def unreferenced(type_: Type) -> Type:
    type_ = type_.get_canonical()
    return type_.get_pointee() if type_.kind in _REFERENCES else type_


def class_of(type_: Type) -> Cursor | None:
    type_ = unreferenced(type_)
    return type_.get_declaration() if type_.kind == TypeKind.RECORD else None


def class_name(type_: Type) -> str:
    """Return the class's name without namespace or template arguments, or "" if the type is no class."""
    declaration = class_of(type_)
    return "" if declaration is None else str(declaration.spelling)


def is_pointer_like(type_: Type) -> bool:
    """Whether the type is a pointer, or a library's class that acts as one."""
    declaration = class_of(type_)
    if declaration is None:
        return is_pointer(unreferenced(type_))
    return is_library(declaration) and bool(_POINTER_LIKE.fullmatch(declaration.spelling))


def holds_pointers(type_: Type) -> bool:
    """Whether another object can be reached through a copy of a value of this type."""
    return _any_part(
        unreferenced(type_), lambda part: is_pointer_like(part) or is_dependent(part) or is_reference(part)
    )


def points_to_mutable(type_: Type) -> bool:
    """Whether a pointer, reference or iterator lets its target be changed."""
    type_ = type_.get_canonical()
    if type_.kind in (TypeKind.POINTER, TypeKind.LVALUEREFERENCE):
        target = type_.get_pointee()
        return not target.is_const_qualified() and target.kind != TypeKind.FUNCTIONPROTO
    if not is_pointer_like(type_) or "const" in class_name(type_).lower() or class_name(type_).endswith("string_view"):
        return False
    return not any(argument.spelling.startswith("const ") for argument in list(_template_arguments(type_))[:1])


def is_constant(type_: Type) -> bool:
    """Whether nothing can be changed through a variable of this type."""
    type_ = unreferenced(type_)
    if is_closure(type_):
        return not list(type_.get_fields())  # a closure's fields are its captures
    return type_.is_const_qualified() and not _any_part(type_, points_to_mutable)


def is_generator(type_: Type) -> bool:
    """Whether the type is a random engine or distribution, a pointer to one, or a list of those."""
    type_ = unreferenced(type_)
    if is_pointer(type_) or is_array(type_):
        return is_generator(next(_parts(type_)))
    declaration = class_of(type_)
    if declaration is None or not is_library(declaration):
        return False
    if declaration.spelling in ("unique_ptr", "shared_ptr", "vector", "array"):
        return is_generator(next(_template_arguments(type_)))
    is_own = bool(_ENGINE.fullmatch(declaration.spelling)) or is_distribution(type_)
    return is_own or any(is_generator(base.type) for base in type_.get_bases())


def is_distribution(type_: Type) -> bool:
    return class_name(type_).endswith("_distribution")


def is_plain(type_: Type) -> bool:
    """Whether the type is a number, or an array of numbers."""
    type_ = type_.get_canonical()
    if type_.kind == TypeKind.CONSTANTARRAY:
        return is_plain(type_.element_type)
    return bool(TypeKind.BOOL.value <= type_.kind.value <= TypeKind.DOUBLE.value or type_.kind == TypeKind.ENUM)


def number_format(type_: Type) -> str:
    """Return `Variable.number_format`."""
    type_ = type_.get_canonical()
    if type_.kind == TypeKind.CONSTANTARRAY:
        return number_format(type_.element_type)
    if type_.kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
        return "f" if type_.kind == TypeKind.FLOAT else "d"
    letter = {1: "b", 2: "h", 4: "i", 8: "q"}.get(type_.get_size(), "") if is_plain(type_) else ""
    return letter.upper() if TypeKind.BOOL.value <= type_.kind.value <= TypeKind.ULONGLONG.value else letter


def is_stateless(type_: Type) -> bool:
    """Whether values of the type hold no state that matters. Locks hold none, since a runner has one thread."""
    return class_name(type_) in ("mutex", "recursive_mutex", "once_flag", "random_device")


def classes_in(type_: Type) -> Iterator[Cursor]:
    """Yield the classes and enumerations that a type is made of, without those of their members."""
    type_ = type_.get_canonical()
    if type_.kind in (TypeKind.RECORD, TypeKind.ENUM):
        yield type_.get_declaration()
        for argument in _template_arguments(type_):
            yield from classes_in(argument)
    elif type_.kind in (TypeKind.POINTER, *_REFERENCES, *_ARRAYS):
        yield from classes_in(next(_parts(type_)))


def fields_of(type_: Type) -> list[Cursor] | None:
    """Return the fields of a user's class, with the inherited ones, or None unless they are all that it holds."""
    declaration = class_of(type_)
    if declaration is None or is_library(declaration) or declaration.kind == K.UNION_DECL or declaration.is_anonymous():
        return None
    type_ = unreferenced(type_)
    inherited = [fields_of(base.type) for base in type_.get_bases()]
    own = list(type_.get_fields())
    if None in inherited or any(field.is_bitfield() or is_reference(field.type) or not field.spelling for field in own):
        return None
    return [*(field for fields in inherited for field in fields or ()), *own]


def _any_part(type_: Type, test: Callable[[Type], bool], depth: int = 8) -> bool:
    type_ = type_.get_canonical()
    # Only a class that holds a container of itself is nested deeper.
    return test(type_) or (depth > 0 and any(_any_part(part, test, depth - 1) for part in _parts(type_)))


def _parts(type_: Type) -> Iterator[Type]:
    if type_.kind in _ARRAYS:
        yield type_.element_type
    elif type_.kind in (TypeKind.POINTER, *_REFERENCES):
        yield type_.get_pointee()
    elif type_.kind == TypeKind.RECORD and is_library(type_.get_declaration()):
        yield from _template_arguments(type_)
    elif type_.kind == TypeKind.RECORD:
        yield from (member.type for member in (*type_.get_bases(), *type_.get_fields()))


def _template_arguments(type_: Type) -> Iterator[Type]:
    for index in range(type_.get_num_template_arguments()):
        argument = type_.get_template_argument_type(index)
        if argument.kind != TypeKind.INVALID:
            yield argument.get_canonical()
