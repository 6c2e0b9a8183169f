"""Reads and sets the user's C++ globals, alike in the kernel and in a runner."""

import ctypes
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import ROOT

from hepdeck_engine.rdf.interpreter import cause, collected_errors, is_from_cpp, support
from hepdeck_engine.variables import Variable

_declared: dict[str, str | None] = {}
"""The compiler's error for each declared text, or None if it compiled."""


class UnsendableError(Exception):
    """A global's value cannot be copied. The message says why."""


class UndeclaredError(UnsendableError):
    """Cling does not know the name."""


def value_of(variable: Variable) -> bytes:
    """Return a global's value as bytes. For a generator, return numbers that are drawn from it."""
    if _is_copied_as_bytes(variable):
        return ctypes.string_at(*_memory_of(variable.name))
    with _cpp_errors_as_unsendable():
        return np.array(_access(variable).Save(), np.uint8).tobytes()


def assign(variable: Variable, value: bytes, chunk_seed: int = 0) -> None:
    if _is_copied_as_bytes(variable):
        address, size = _memory_of(variable.name)
        if size != len(value):
            raise UnsendableError("its size is not the kernel's")
        ctypes.memmove(address, value, size)
        return
    with _cpp_errors_as_unsendable(), ROOT.TDirectory.TContext(ROOT.nullptr):
        _access(variable).Assign(np.frombuffer(value + b"\0", np.uint8).copy(), len(value), chunk_seed)


def declare_quietly(code: str) -> None:
    if code not in _declared:
        ROOT.gInterpreter.ReportDiagnosticsToErrorHandler(True)
        level, ROOT.gErrorIgnoreLevel = ROOT.gErrorIgnoreLevel, ROOT.kError  # for the compiler's notes
        try:
            with collected_errors() as errors:
                compiles = ROOT.gInterpreter.Declare(code)
        finally:
            ROOT.gErrorIgnoreLevel = level
            ROOT.gInterpreter.ReportDiagnosticsToErrorHandler(False)
        _declared[code] = None if compiles else next(iter(errors), "it does not compile")
    if error := _declared[code]:
        del _declared[code]  # a missing name may be declared later
        reason = error.rpartition("error: ")[2].partition("\n")[0]
        is_unknown = re.search("undeclared identifier|no member named .* in (the global )?namespace", reason)
        raise UndeclaredError(reason) if is_unknown else UnsendableError(reason)


def _is_copied_as_bytes(variable: Variable) -> bool:
    """Whether the global can be copied as raw memory. That spares the common case the compiling of globals.hxx."""
    return variable.is_plain and not variable.is_member


@cache
def _memory_of(name: str) -> tuple[int, int]:
    """Return a global's address and size."""
    declare_quietly(f"static_assert(sizeof(::{name}));")
    return ROOT.gInterpreter.Calc(f"(long)&::{name}"), ROOT.gInterpreter.Calc(f"sizeof(::{name})")


def expose(variable: Variable) -> None:
    """Let globals.hxx reach the fields of the user's classes in the variable."""
    support("globals.hxx")
    for class_, fields in variable.classes:
        pointers = "".join(f", &::{field}" for field in fields)
        declare_quietly(f"template struct hepdeck::Expose<::{class_}{pointers}>;")


def _access(variable: Variable) -> Any:
    expose(variable)
    name = "Global_" + hashlib.sha256(f"{variable.name} {variable.is_generator}".encode()).hexdigest()[:16]
    target = f"::{variable.name}"
    if variable.is_member:
        declare_quietly(f"namespace hepdeck {{ struct {name}_; template struct Expose<{name}_, &{target}>; }}")
        target = f"*std::get<0>(ExposedBy(Tag<{name}_>{{}}))"
    call = f"StreamSeeds(buffer, {target}, chunk)" if variable.is_generator else f"StreamVariable(buffer, {target})"
    declare_quietly(
        f"""namespace hepdeck {{ struct {name} {{
          static void Run(TBuffer& buffer, [[maybe_unused]] unsigned chunk) {{ {call}; }}
          static auto Save() {{ return Saved(Run); }}
          static void Assign(const unsigned char* bytes, std::size_t size, unsigned chunk) {{
            Load(Run, bytes, size, chunk);
          }}
        }}; }}"""
    )
    return getattr(ROOT.hepdeck, name)


@contextmanager
def _cpp_errors_as_unsendable() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_from_cpp(error):
            raise
        raise UnsendableError(cause(error)) from None
