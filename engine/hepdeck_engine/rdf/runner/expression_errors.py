"""Books an expression so that an error in it names the expression and the entry."""

import re
import zlib
from typing import Any

from hepdeck_engine.expressions import Expression
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.tasks import Graph
from hepdeck_model.errors import RunError

_PAST_END = re.compile(r"reads element (-?\d+) of a collection of \d+")


def check_columns(expression: Expression, node: Any) -> None:
    """Raise unless the expression's names are columns in this file exactly where they were in the first.

    Where a file lacks a column, its name could stand for anything else, such as the C library's y1.
    """
    for column in expression.columns:
        if not node.HasColumn(column.name):
            raise RunError(f'it has no column {column.written!r}, which the expression "{expression.shown}" reads.')
    for name in sorted(expression.other_names):
        if node.HasColumn(name):
            raise RunError(
                f"it has a column {name!r} that the first file lacked when the dataframe was made, "
                f'so the expression "{expression.shown}" would mean something else here.'
            )


def guarded_code(call: str, expression: Expression) -> str:
    support("bounds.hxx").gFailedExpression = 0
    code = expression.checked_code or expression.code
    if call == "Vary" and code.lstrip().startswith("{"):  # ROOT knows a list without a type by its first character
        return code
    body = code if expression.has_return else f"return {code}"
    return f"try {{ {body}\n; }} HEPDECK_NOTE_FAILURE({_checksum(expression)}u)"


def explained(fault: str, graph: Graph, where: str) -> str:
    """Return a message for the `fault` that the event loop has thrown. `where` names the entry and its file."""
    checksum = support("bounds.hxx").gFailedExpression
    expressions = (step.expression for step in graph.steps if step.expression)
    failed = next((each for each in expressions if _checksum(each) == checksum), None)
    subject = f'The expression "{failed.shown}"' if failed else "An expression of Vary"
    if past_end := _PAST_END.search(fault):
        return f"{subject} {past_end[0]}, in {where}. {_advice(failed, past_end[1])}"
    return f"{subject} fails in {where}: {fault}" if failed else fault


def _advice(expression: Expression | None, index: str) -> str:
    if expression:
        for column in expression.columns:
            if re.search(rf"(?<![\w.]){re.escape(column.written)}\s*\[\s*{index}\s*\]", expression.code):
                return f'Add a filter before it, such as Filter("{column.written}.size() > {index}").'
    return "Add a filter on the collection's size before it."


def _checksum(expression: Expression) -> int:
    """Identify an expression by its text, not by its step: ROOT compiles a text once, for all graphs that have it."""
    return zlib.crc32(expression.code.encode()) or 1
