"""Describes the code that a run can reach, as the user has written it, and the files that this code reads."""

import ast
import pickle
import re
from functools import cache, lru_cache
from pathlib import Path

import ROOT

from hepdeck_engine import own_modules
from hepdeck_engine.definitions import CppText, Libraries, PythonFunction, portable
from hepdeck_engine.kernel import recording
from hepdeck_engine.kernel.cpp import assumptions
from hepdeck_engine.kernel.declarations.declared_code import DeclaredCode, Entry
from hepdeck_engine.provenance import python_source
from hepdeck_engine.provenance.python_source import NoSourceError
from hepdeck_engine.provenance.recorder import KernelState
from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_engine.rdf.kernel.user_code import gathering
from hepdeck_engine.rdf.kernel.user_code.initializations import INITIALIZATIONS, Initialization
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.tasks import Plan, UserCode
from hepdeck_model.provenance import Code

_IMPORTED = re.compile(r"(?m)^\s*(?:import|from) (\w+)")
_WORD = re.compile(r"\w+")


def kernel_state(plan: Plan) -> KernelState:
    expressions = [step.expression for graph in plan.graphs for step in graph.steps if step.expression]
    names = {name for each in expressions for name in (*each.other_names, *(column.type for column in each.columns))}
    initializations = [_initialization(each) for each in INITIALIZATIONS]
    calls = [each for each in initializations if isinstance(each, Code)]
    omissions = [each for each in initializations if isinstance(each, str)]
    entries = _needed(KERNEL_CODE.code, frozenset([*names, *(each.text for each in calls)]))

    folders = (each.text for each in plan.definitions if isinstance(each, CppText) and each.is_optional)
    code = [Code(name=text, kind="directive", text=text) for text in folders if "cling add_include_path" in text]
    side_files, why_unrepeatable = _side_files(plan, entries), None
    # Where one call cannot be repeated, the C++ that all have declared stands in for them.
    waiting = [] if omissions else calls
    for entry in entries:
        if entry.origin.is_initialization:
            code, waiting = code + waiting, []
        if entry.origin.is_copy:
            why_unrepeatable = "One of its steps is given a C++ object, which is not kept."
        elif not (python := entry.origin.python):
            code.append(_declaration(entry))
        elif not entry.origin.is_initialization and entry.declaration.kind == "function":
            code.append(Code(name=python.name, kind="python", text=python.source))
            side_files |= _model_of(python)
            if not python.source:
                why_unrepeatable = f"The Python function {python.name} has no source, or uses more than plain values."
    code += waiting
    if plan.macros:
        code.append(Code(name="Macros", kind="declaration", text=plan.macros))
    libraries = [name for each in plan.definitions if isinstance(each, Libraries) for name in each.names]
    return KernelState(
        notebook=recording.notebook(),
        series=recording.current_series(),
        versions=plan.versions | {"ROOT": _root_version()},
        code=code,
        libraries=[*plan.code.libraries, *libraries],
        side_files=side_files | _own_modules(plan, code),
        scratch=sorted(assumptions.current().scratch),
        omissions=omissions,
        why_unrepeatable=why_unrepeatable,
    )


@cache
def _root_version() -> str:
    return str(ROOT.__version__)


class _Needed:
    """Remembers the last answer, since most runs have the code and the names of the one before."""

    def __init__(self) -> None:
        self._last: tuple[DeclaredCode, frozenset[str], list[Entry]] | None = None

    def __call__(self, code: DeclaredCode, texts: frozenset[str]) -> list[Entry]:
        if not (self._last and self._last[0] is code and self._last[1] == texts):
            self._last = (code, texts, code.needed_for(_WORD.findall(" ".join(texts))))
        return self._last[2]


_needed = _Needed()


@lru_cache(maxsize=4096)
def _declaration(entry: Entry) -> Code:
    declaration = entry.declaration
    is_directive = declaration.kind == "other"
    return Code(
        name=declaration.qualified_name if declaration.names else portable(declaration.body.strip()),
        kind="directive" if is_directive else "variable" if declaration.kind == "variable" else "declaration",
        text=portable(declaration.text) if is_directive else declaration.text,
        by_initialize=entry.origin.is_initialization,
    )


@lru_cache(maxsize=64)
def _initialization(initialization: Initialization) -> Code | str:
    """Return the call as code, or a sentence that says why it is left out."""
    call = initialization.call
    try:
        name, definition, arguments = python_source.call(call.func, call.args, call.keywords)
    except NoSourceError as error:
        return f"A call of initialize is left out, since it uses {error}. The C++ and the globals that it set are kept."
    text = f"{definition}\nROOT.RDF.Distributed.initialize(lambda: {name}({arguments}))"
    return Code(name=f"initialize({name})", kind="python", text=text, by_initialize=True)


@lru_cache(maxsize=256)
def _model_of(python: PythonFunction) -> dict[str, Path | bytes]:
    """Return an ONNX model's content, by the path that it was read from."""
    if not python.source.startswith("hepdeck.onnx_model("):
        return {}
    _, path = ast.literal_eval(python.source.removeprefix("hepdeck.onnx_model"))
    return {path: pickle.loads(python.pickle).args[1]}


def _side_files(plan: Plan, entries: list[Entry]) -> dict[str, Path | bytes]:
    """Return each file's path or content, by the name under which the code looks for it."""
    named = {file.literal: file.path for entry in entries for file in entry.files if entry.declaration.names}
    # A header's declarations are part of the code, but an initialization may include it again.
    distributed = {
        name: path
        for name, path in gathering.includable().items()
        if INITIALIZATIONS or str(path) not in BaseBackend.headers
    }
    libraries = [file for file in plan.code.files if file[0] in plan.code.libraries]
    libraries += [file for each in plan.definitions if isinstance(each, Libraries) for file in each.files]
    return {**named, **distributed, **dict(libraries)}


def _own_modules(plan: Plan, code: list[Code]) -> dict[str, bytes]:
    """Return the files of the user's own Python modules, if the code imports any."""
    senders: list[UserCode | PythonFunction] = [plan.code]
    senders += [each for each in plan.definitions if isinstance(each, PythonFunction)]
    own = {module.name for each in senders for module in each.modules}
    if own.isdisjoint(name for each in code if each.kind == "python" for name in _IMPORTED.findall(each.text)):
        return {}
    files = (file for each in senders for file in each.files)
    prefix = f"{own_modules.FOLDER}/"
    return {name.removeprefix(prefix): content for name, content in files if name.startswith(prefix)}
