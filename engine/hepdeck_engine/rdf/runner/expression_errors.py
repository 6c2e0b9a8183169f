"""Books an expression so that an error in it names the expression and the entry."""

import pickle
import re
import zlib
from typing import Any

from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import SIZE_PREFIX, Expression
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.read_errors import reports_failed_read
from hepdeck_engine.tasks import ChunkTask, Graph, Step, describe, url_of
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


def explained(fault: str, graph: Graph, task: ChunkTask, entry: int) -> str:
    """Return a message for the `fault` that the event loop has thrown at an entry of the task's file."""
    checksum, where = support("bounds.hxx").gFailedExpression, f"entry {entry} of {url_of(task) or describe(task)}"
    failed = next((step for step in graph.steps if step.expression and _checksum(step.expression) == checksum), None)
    past_end = _PAST_END.search(fault)
    if not (failed and failed.expression):
        if past_end:
            fault = f"An expression {past_end[0]}, in {where}. {_advice(None, past_end[1])}"
        elif support("loop.hxx").gEntriesBegun and not reports_failed_read(fault):
            fault = f"The event loop fails in {where}: {fault}"
        return fault
    subject = f'The expression "{failed.expression.shown}" of {_call(failed)}'
    what = f"fails in {where}: {fault}"
    if past_end:
        what = f"{past_end[0]}, in {where}. {_advice(failed.expression, past_end[1])}"
    return "\n".join(filter(None, [f"{subject} {what}", _how_to_look(graph, failed, task, entry)]))


def _call(step: Step) -> str:
    args, kwargs = pickle.loads(step.arguments)
    name = kwargs.get("name") or next(iter(args[step.name == "Filter" :]), None)
    return f"{step.name}({str(name)!r})" if isinstance(name, str) and name else f"a {step.name}"


def _how_to_look(graph: Graph, failed: Step, task: ChunkTask, entry: int) -> str | None:
    """Return code that shows the entry's values of the file's columns that the step depends on."""
    steps, wanted, step = {each.id: each for each in graph.steps}, set[str](), failed
    while True:
        args, _ = pickle.loads(step.arguments)
        defined = str(args[0]) if args and step.name in ("Define", "Redefine", "DefinePerSample", "Alias") else None
        if step is failed or defined in wanted:
            wanted.discard(defined or "")
            wanted.update((each.name for each in step.expression.columns) if step.expression else map(str, args[1:]))
        if not step.parent:
            break
        step = steps[step.parent]
    columns = sorted(name.removeprefix(SIZE_PREFIX) for name in wanted if not name.startswith(("rdf", "tdf")))
    if not (columns and isinstance(task.source, File)) or task.alignment.friends:
        return None
    frame = f"cluster.RDataFrame({task.source.name!r}, {url_of(task)!r})"
    return f"To see that entry: {frame}.Range({entry}, {entry + 1}).Display({columns}).Print()"


def _advice(expression: Expression | None, index: str) -> str:
    if expression:
        for column in expression.columns:
            if re.search(rf"(?<![\w.]){re.escape(column.written)}\s*\[\s*{index}\s*\]", expression.code):
                return f'Add a filter before it, such as Filter("{column.written}.size() > {index}").'
    return "Add a filter on the collection's size before it."


def _checksum(expression: Expression) -> int:
    """Identify an expression by its text, not by its step: ROOT compiles a text once, for all graphs that have it."""
    return zlib.crc32(expression.code.encode()) or 1
