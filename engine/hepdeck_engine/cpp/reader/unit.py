"""One parse of the user's code: its declarations by name, and which of them do not compile."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from clang.cindex import Cursor, Diagnostic, TokenKind, TranslationUnit

from hepdeck_engine.cpp.reader import types
from hepdeck_engine.cpp.reader.cursors import CLASSES, FUNCTIONS, SCOPES, K, is_library, parameters, qualified_name


class Unit:
    def __init__(self, parsed: TranslationUnit) -> None:
        self.parsed = parsed
        self.top_level = list(_declarations_in(parsed.cursor))
        self._named: dict[str, list[Cursor]] = defaultdict(list)
        for declaration in self.top_level:
            self._index(declaration)
        self._errors = [
            (place.file.name, place.offset, diagnostic.spelling)
            for diagnostic in parsed.diagnostics
            if diagnostic.severity >= Diagnostic.Error
            for place in _places(diagnostic)
            if place.file
        ]

    def named(self, name: str) -> list[Cursor]:
        """Return the user's declarations of that name, in any namespace or class."""
        return self._named.get(name, [])

    def globals(self) -> Iterator[Cursor]:
        return (each for declarations in self._named.values() for each in declarations if each.kind == K.VAR_DECL)

    def error_in(self, declaration: Cursor) -> str | None:
        """Return the compile error in the declaration, if it has one.

        An error in a declaration that it uses counts too, since the compiler silently drops such uses.
        """
        if not self._errors:
            return None
        return self._own_error(declaration) or self._error_among(names_in(declaration), self._invalid)

    def operators_for(self, class_: Cursor) -> list[Cursor]:
        """Return the user's code that a library may call on objects of a class, without the user naming it."""
        generic = [] if is_library(class_) else self._operators.get("", [])
        return [*self._operators.get(class_.get_usr(), []), *generic]

    def _index(self, declaration: Cursor) -> None:
        self._named[declaration.spelling.partition("<")[0] or declaration.spelling].append(declaration)
        if declaration.spelling.startswith("operator<"):
            self._named[declaration.spelling].append(declaration)
        if declaration.kind in CLASSES or declaration.kind == K.ENUM_DECL:
            for member in declaration.get_children():
                if member.kind == K.FRIEND_DECL:
                    for friend in (each for each in member.get_children() if each.kind in FUNCTIONS):
                        self._index(friend)
                elif member.kind.is_declaration() and member.kind != K.FIELD_DECL:
                    self._index(member)

    def _own_error(self, declaration: Cursor) -> str | None:
        start, end = declaration.extent.start, declaration.extent.end
        file = start.file and start.file.name
        return next(
            (text for at, offset, text in self._errors if at == file and start.offset <= offset <= end.offset), None
        )

    @cached_property
    def _invalid(self) -> dict[str, str]:
        """The error of each variable, type and function whose declaration, as opposed to its body, has one."""
        invalid: dict[str, str] = {}
        for declaration in self.top_level:
            error = self._own_error(declaration)
            if declaration.kind not in FUNCTIONS:
                error = error or self._error_among(names_in(declaration), invalid)
            elif any(each.kind == K.COMPOUND_STMT and self._own_error(each) for each in declaration.get_children()):
                continue
            if error and declaration.spelling:
                invalid[declaration.spelling] = error
        return invalid

    @staticmethod
    def _error_among(names: set[str], invalid: dict[str, str]) -> str | None:
        return next((invalid[name] for name in sorted(names & invalid.keys())), None)

    @cached_property
    def _operators(self) -> dict[str, list[Cursor]]:
        found = defaultdict(list)
        for declaration in self.top_level:
            name = declaration.spelling
            if declaration.kind in FUNCTIONS and (name.startswith("operator") or name in ("swap", "begin", "end")):
                subjects = [parameter.type for parameter in parameters(declaration)]
            elif declaration.kind in CLASSES and qualified_name(declaration).startswith("std::"):  # as std::hash
                subjects = [declaration.type]
            else:
                continue
            for class_ in (class_ for subject in subjects for class_ in types.classes_in(subject)):
                found[class_.get_usr()].append(declaration)
            if declaration.kind in (K.FUNCTION_TEMPLATE, K.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION):
                found[""].append(declaration)  # for any of the user's classes
        return found


def names_in(cursor: Cursor) -> set[str]:
    return {token.spelling for token in cursor.get_tokens() if token.kind == TokenKind.IDENTIFIER}


def _declarations_in(scope: Cursor) -> Iterator[Cursor]:
    for child in scope.get_children():
        if is_library(child):
            continue
        if child.kind in SCOPES:
            yield from _declarations_in(child)
        elif child.kind.is_declaration():
            yield child


def _places(diagnostic: Diagnostic) -> Iterator[Cursor]:
    """Yield an error's location. For an error in a library's template, also yield where the template was used."""
    yield diagnostic.location
    if diagnostic.location.is_in_system_header:
        yield from (note.location for note in diagnostic.children if "requested here" in note.spelling)
