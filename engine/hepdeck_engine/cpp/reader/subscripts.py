"""Inserts the checks of rdf/include/bounds.hxx into the text of the user's code. No line moves."""

from collections.abc import Iterator
from typing import NamedTuple

from clang.cindex import Cursor

from hepdeck_engine.cpp.reader import types
from hepdeck_engine.cpp.reader.cursors import K, is_library, operands, stripped, unary_operator


class Edit(NamedTuple):
    start: int
    stop: int
    text: bytes
    closed_at: int = 0
    """Orders the checks that open at one place, as those of `v[i][j]` do."""


def edits_in(code: Cursor, source: bytes) -> set[Edit]:
    """Return the edits that check the subscripts in `code`, whose file holds `source`. Macros are left alone."""
    edits = set()
    for cursor in _walk(code):
        if cursor.kind == K.ARRAY_SUBSCRIPT_EXPR or (cursor.kind == K.CALL_EXPR and cursor.spelling == "operator[]"):
            base = operands(cursor)[0]
            start, stop = base.extent.start.offset, base.extent.end.offset
            after = source[stop : cursor.extent.end.offset].strip()
            is_plain = after.startswith(b"[") and after.endswith(b"]") and not after[1:].lstrip().startswith(b"{")
            # A macro may stand for more than the collection, as `a + b` does.
            is_written = (name := stripped(base).spelling).startswith("operator") or name.encode() in source[start:stop]
            if is_plain and is_written and start < stop and _may_be_collection(stripped(base)):
                edits |= {Edit(start, start, b" ::hepdeck::Checked(", stop), Edit(stop, stop, b")")}
        elif cursor.kind == K.CALL_EXPR and cursor.spelling == "Take" and _takes_by_indices(cursor):
            start, stop = (place.offset for place in (operands(cursor)[0].extent.start, operands(cursor)[0].extent.end))
            if source[start:stop].endswith(b"Take"):
                edits.add(Edit(start, stop, b" ::hepdeck::CheckedTake"))
        elif cursor.kind == K.CALL_EXPR and cursor.spelling in ("Max", "Min") and _is_of_one_collection(cursor):
            callee, argument = (each.extent for each in operands(cursor))
            start, stop = argument.start.offset, argument.end.offset
            if (
                source[callee.end.offset : start].strip() == b"("
                and source[stop : cursor.extent.end.offset].strip() == b")"
            ):
                edits |= {Edit(start, start, b" ::hepdeck::CheckedNotEmpty(", stop + 1), Edit(stop, stop, b") ")}
    return edits


def edited(source: bytes, edits: set[Edit]) -> bytes:
    # Edit from the end of the text. At one position the innermost check goes in first, so the outermost ends up in
    # front.
    for edit in sorted(edits, key=lambda edit: (-edit.start, -edit.stop, edit.closed_at)):
        source = source[: edit.start] + edit.text + source[edit.stop :]
    return source


def _walk(code: Cursor) -> Iterator[Cursor]:
    waiting = [code]
    while waiting:
        cursor = waiting.pop()
        children = list(cursor.get_children())
        if cursor.kind == K.UNARY_OPERATOR and unary_operator(cursor) == "&":
            children = list(stripped(children[0]).get_children())  # &v[n] is a common way to say "the end"
        waiting += children
        yield cursor


def _may_be_collection(base: Cursor) -> bool:
    return types.is_dependent(base.type) or types.class_name(base.type) in ("RVec", "vector")


def _is_of_one_collection(call: Cursor) -> bool:
    return _library_parameters(call) == ["RVec"]


def _takes_by_indices(call: Cursor) -> bool:
    return _library_parameters(call) == ["RVec", "RVec"]


def _library_parameters(call: Cursor) -> list[str]:
    """Return the class of each of the callee's parameters, if the callee is a library's function."""
    callee = call.referenced
    if callee is None or callee.kind != K.FUNCTION_DECL or not is_library(callee):
        return []
    return [types.class_name(each) for each in callee.type.argument_types()]
