"""C++ functions that run Python code: those of Numba.Declare, and ONNX models. Each runner declares its own."""

import hashlib
import pickle
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from hepdeck_engine.definitions import PythonFunction
from hepdeck_engine.kernel.python_digest import FunctionDigest
from hepdeck_engine.own_modules import pickle_with_modules
from hepdeck_engine.provenance import python_source
from hepdeck_engine.rdf import python_code
from hepdeck_engine.rdf.distrdf import function_jitter
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_model.errors import InputError


def declare_with_numba(decorator: Any, function: Any, input_types: Any, return_type: Any, name: Any) -> Any:
    """Carry out Numba.Declare. The function is pickled at once, since Numba freezes the values that it uses."""
    name = name or function.__name__
    declare = partial(
        python_code.declare_with_numba, _copy_of(function, function.__name__), input_types, return_type, name
    )
    python = replace(_sendable(f"Numba::{name}", declare), source=_source_of(function, input_types, return_type, name))
    with KERNEL_CODE.declaring(python=python):
        return decorator(input_types, return_type, name)(function)


def call_of(function: Any, frame: Any, columns: list[str], constants: dict[str, Any], *, is_filter: bool) -> str:
    """Compile a Python function as local RDataFrame does, and return the expression that calls it."""
    if not isinstance(function := getattr(function, "py_func", function), FunctionType):
        raise InputError(f"A {type(function).__name__} cannot be compiled. Give a plain Python function, or C++.")
    # ROOT compiles each name only once, so the name must change with all else.
    code = function.__code__
    named = [*columns, *code.co_varnames[: code.co_argcount]]
    types = [str(frame.GetColumnType(name)) for name in named if frame.HasColumn(name)]
    described = repr((FunctionDigest(function).text, types, is_filter, [type(each) for each in constants.values()]))
    name = f"{re.sub(r'[^A-Za-z0-9_]', '', function.__name__)}_{hashlib.sha256(described.encode()).hexdigest()[:8]}"
    copy = _copy_of(function, name)
    copy.__annotations__ = {"return": "bool"} if is_filter else _returned(function)
    try:
        return f"Numba::{function_jitter(frame).jit_function(copy, columns, constants)}"
    except Exception as error:  # ROOT raises plain ones
        advice = "Numba must be able to compile it, as for local RDataFrame."
        raise InputError(f"The Python function {function.__name__} cannot be used: {error} {advice}") from error


def declare_onnx_model(name: str, path: Path) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise InputError(f"A model's name is that of a C++ function, such as 'tagger', not {name!r}.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    declare = partial(python_code.declare_onnx_model, name, content)
    source = f"hepdeck.onnx_model({python_source.listed([name, path], {})})"
    python = PythonFunction(name, pickle.dumps(declare), hashlib.sha256(content).hexdigest(), source=source)
    if not KERNEL_CODE.declare(python_code.onnx_function(name, content), python=python):
        raise InputError(f"The C++ function {name} cannot be declared. Choose another name.")


def _source_of(function: Any, *arguments: Any) -> str:
    name = function.__code__.co_name if function.__code__.co_name.isidentifier() else "function"
    with suppress(python_source.NoSourceError):
        definition = python_source.definition(function, name)
        return f"{definition}\nROOT.Numba.Declare({python_source.listed(arguments, {})})({name})"
    return ""


def _returned(function: FunctionType) -> dict[str, str]:
    """ROOT takes the annotation's text for a C++ type, which that of a Python class is not."""
    annotation = function.__annotations__.get("return")
    return {"return": annotation} if isinstance(annotation, str) else {}


def _copy_of(function: Any, name: str) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, name, function.__defaults__, function.__closure__)
    copy.__module__ = function.__module__
    return copy


def _sendable(name: str, declare: partial[None]) -> PythonFunction:
    function, input_types, return_type, _ = declare.args
    digest = FunctionDigest(function)
    try:
        with ExitStack() as stack:  # the modules as the kernel has them, not as their files are
            for module in digest.own_modules:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            sent = pickle_with_modules(declare)
    except (TypeError, OSError, pickle.PicklingError) as error:
        return PythonFunction(name, b"", None, why_unsent=str(error))
    is_pure = digest.is_pure and not _changes_arguments(function, input_types)
    key = f"{digest.text} {input_types} {return_type}" if is_pure else None
    return PythonFunction(name, sent.pickle, key, sent.modules, tuple(sent.files.items()))


def _changes_arguments(function: Callable[..., Any], input_types: Sequence[str]) -> bool:
    """Whether Numba refuses the function for arrays that are read-only."""
    import numba

    arguments = []
    for each in input_types:
        element = re.search(r"bool|float|double|int|long|(?<=RVec)(?:U?L|[FDIUB])\b", each)
        if not element:
            return True
        is_real = element[0] in ("float", "double", "F", "D")
        number = numba.boolean if element[0] in ("bool", "B") else numba.float64 if is_real else numba.int64
        is_array = bool(re.search("RVec|vector|array", each))
        arguments.append(numba.types.Array(number, 1, "A", readonly=True) if is_array else number)
    if not any(isinstance(each, numba.types.Array) for each in arguments):
        return False
    try:
        numba.njit(tuple(arguments))(function)
    except numba.NumbaError:
        return True
    return False
