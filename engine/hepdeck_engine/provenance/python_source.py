"""Writes Python values and functions as source that stands by itself."""

import ast
import inspect
import math
import sys
from array import array
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from hepdeck_engine.own_modules import is_own_module

_LONGEST_ARRAY = 100_000


class NoSourceError(Exception):
    """A value cannot be written as source. The message names it."""


def _refuse(value: object) -> str:
    raise NoSourceError(f"a {type(value).__name__}")


def literal(value: Any, other: Callable[[Any], str] = _refuse) -> str:
    """Return an expression for a value. It may use the modules `array` and `numpy`. `other` gets unknown types."""
    match value:
        case np.generic():
            return literal(value.item(), other)
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case str() | PurePath():
            text = repr(str(value))
            return f'"{text[1:-1]}"' if '"' not in text and text.count("'") == 2 else text
        case None | bool() | bytes():
            return repr(value)
        case int() | float():
            return repr(int(value) if isinstance(value, int) else float(value))
        case list():
            return f"[{listed(value, {}, other)}]"
        case tuple():
            return f"({listed(value, {}, other)}{',' * (len(value) == 1)})"
        case set() | frozenset():
            return f"set([{', '.join(sorted(literal(each, other) for each in value))}])"
        case dict():
            return f"{{{', '.join(f'{literal(key, other)}: {literal(each, other)}' for key, each in value.items())}}}"
        case array():
            return f'array.array("{value.typecode}", {literal(value.tolist())})'
        case np.ndarray() if value.size <= _LONGEST_ARRAY:
            return f'numpy.array({literal(value.tolist(), other)}, "{value.dtype}")'
    return other(value)


def listed(args: Iterable[Any], kwargs: Mapping[str, Any], other: Callable[[Any], str] = _refuse) -> str:
    """Return the arguments of a call."""
    by_keyword = (f"{key}={literal(value, other)}" for key, value in kwargs.items())
    return ", ".join([*(literal(each, other) for each in args), *by_keyword])


def definition(function: Any, name: str) -> str:
    """Return statements that define a function under `name`, after the modules, values and functions that it uses."""
    statements: dict[str, str] = {}
    _define(function, name, statements)
    return "\n".join(statements.values())


def call(function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[str, str, str]:
    """Return a name for the function, its definition, and the arguments.

    They get their keywords where they can, since a secret is known by its name.
    """
    name = getattr(function, "__name__", "")
    name = name if name.isidentifier() else "function"
    text = definition(function, name)
    with suppress(TypeError, ValueError):
        signature = inspect.signature(function)
        if all(each.kind is each.POSITIONAL_OR_KEYWORD for each in signature.parameters.values()):
            args, kwargs = (), signature.bind(*args, **kwargs).arguments
    return name, text, listed(args, kwargs)


def _define(value: Any, name: str, statements: dict[str, str]) -> None:
    if name in statements:
        return
    statements[name] = ""  # for a function that calls itself
    if isinstance(value, ModuleType):
        text = f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
    elif _is_installed(value):
        text = f"from {value.__module__} import {value.__name__} as {name}"
    elif isinstance(value, FunctionType):
        text = _function(value, name, statements)
    else:
        try:
            text = f"{name} = {literal(value)}"
        except NoSourceError as error:
            raise NoSourceError(f"{name}, which is or holds {error}") from None
    del statements[name]  # it must follow what it uses
    statements[name] = text


def _is_installed(value: Any) -> bool:
    if not (inspect.isroutine(value) or inspect.isclass(value) or isinstance(value, np.ufunc)):
        return False
    module = getattr(value, "__module__", None) or "__main__"
    is_found = vars(sys.modules.get(module, sys)).get(getattr(value, "__name__", "")) is value
    return is_found and module != "__main__" and not is_own_module(module)


def _function(function: FunctionType, name: str, statements: dict[str, str]) -> str:
    node = _syntax_of(function)
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None
    node.args.defaults = [ast.parse(literal(each), mode="eval").body for each in function.__defaults__ or ()]
    if isinstance(node, ast.FunctionDef):
        node.name, node.decorator_list, node.returns = name, [], None
    code = function.__code__
    visible = dict(function.__globals__)
    for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that has no value yet
            visible[variable] = cell.cell_contents
    for used in dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
        if used in visible and used not in (*code.co_varnames, *code.co_cellvars) and _is_loaded(used, code):
            _define(visible[used], used, statements)
    return ast.unparse(node) if isinstance(node, ast.FunctionDef) else f"{name} = {ast.unparse(node)}"


def _is_loaded(name: str, code: Any) -> bool:
    inner = (each for each in code.co_consts if inspect.iscode(each))
    return name in (*code.co_names, *code.co_freevars) or any(_is_loaded(name, each) for each in inner)


def _syntax_of(function: FunctionType) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    with suppress(OSError, SyntaxError):
        found = [
            node
            for node in ast.walk(ast.parse("".join(inspect.findsource(code)[0])))
            if isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == code.co_name
            and min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
        ]
        if len(found) > 1:  # lambdas on one line
            last = max(column or 0 for *_, column in code.co_positions())
            found = [node for node in found if node.end_col_offset == last]
        if len(found) == 1:
            return found[0]
    raise NoSourceError(f"{code.co_name}, whose source cannot be found")
