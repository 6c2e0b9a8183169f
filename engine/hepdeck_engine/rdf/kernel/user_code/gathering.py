"""Gathers the user's C++, files and initialization from ROOT's registries, for runners and for the C++ reader."""

import uuid
from codecs import BOM_UTF8
from dataclasses import replace
from functools import partial
from pathlib import Path

import ROOT

from hepdeck_engine.cpp.program import Program, SourceCode
from hepdeck_engine.distrdf_patches import text_of
from hepdeck_engine.own_modules import pickle_with_modules
from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_engine.rdf.interpreter import HEADERS
from hepdeck_engine.rdf.kernel.user_code.toolchain import user_flags
from hepdeck_engine.tasks import UserCode
from hepdeck_model.errors import InputError

_KERNEL = uuid.uuid4().hex
_BOUNDS = "hepdeck-bounds.hxx"
_initializations: list[object] = []
"""The initializations that runs have had. Only the latest is kept. Each call of initialize makes a new object."""


def gather() -> UserCode:
    """Return all that the user has distributed. Files are read now, so an edited header reaches the next run."""
    contents: dict[str, bytes] = {}
    for path in map(
        Path, sorted(BaseBackend.headers | BaseBackend.shared_libraries | BaseBackend.pcms | BaseBackend.files)
    ):
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read the distributed file {path}: {error.strerror}.") from None
        if contents.setdefault(path.name, content) != content:
            raise InputError(f"Two distributed files are named {path.name}, and workers keep them in one directory.")
    initialize = BaseBackend.initialization
    if isinstance(initialize, partial) and not (_initializations and _initializations[-1] is initialize):
        _initializations[-1:] = [None, initialize]
    sent = pickle_with_modules(initialize) if isinstance(initialize, partial) else None
    code = UserCode(
        declarations=_declarations(),
        headers=tuple(sorted({Path(path).name for path in BaseBackend.headers})),
        libraries=tuple(sorted({Path(path).name for path in BaseBackend.shared_libraries})),
        files=tuple((contents | (sent.files if sent else {})).items()),
        initialize=sent.pickle if sent else None,
        modules=sent.modules if sent else (),
        initializations=len(_initializations) if isinstance(initialize, partial) else 0,
    )
    return code if code == UserCode() else replace(code, kernel=_KERNEL)


def source_so_far(initialized: tuple[str, ...]) -> SourceCode:
    """Return the source code that a run would have now, if its initialization declares `initialized`.

    Only the files that the code includes are read.
    """
    paths = {Path(path).name: Path(path) for path in BaseBackend.files | BaseBackend.headers}
    headers = tuple(sorted({Path(path).name for path in BaseBackend.headers}))
    texts = (*initialized, *BaseBackend.strings_to_declare.values())
    return SourceCode.of(headers, texts, paths.keys(), lambda name: paths[name].read_bytes(), user_flags())


def source_of(code: UserCode, initialized: tuple[str, ...]) -> SourceCode:
    files = dict(code.files)
    return SourceCode.of(
        code.headers, (*initialized, *code.declarations), files.keys(), files.__getitem__, user_flags()
    )


def with_checks(code: UserCode, program: Program) -> UserCode:
    """Return the user's code with a bounds check at each subscript."""
    include = f'#include "{_BOUNDS}"\n#line 1\n'.encode()
    checked = {name: include + content.removeprefix(BOM_UTF8) for name, content in program.checked_files.items()}
    if checked:  # ACLiC may compile these files, so they need their own copy of the header
        checked[_BOUNDS] = (HEADERS / "bounds.hxx").read_bytes()
    return replace(
        code,
        declarations=tuple(program.checked_texts.get(text, text) for text in code.declarations),
        files=tuple((dict(code.files) | checked).items()),
        checked=tuple(pair for pair in program.checked_texts.items() if pair[0] not in code.declarations),
    )


def digest_for_keys(code: UserCode, program: Program) -> str:
    """Return the digest that stands for vouched code in reuse keys.

    If more than `code` may lie behind the vouched code, the digest holds for this kernel only.
    """
    return (code if code.initialize or program.included else replace(code, kernel=None)).digest


def _declarations() -> tuple[str, ...]:
    """DistributeCppCode registers code even when it does not compile. Such code is refused once, then forgotten."""
    registered: dict[str, str] = BaseBackend.strings_to_declare
    # Each text is wrapped in an include guard, which Cling takes back with the rest of a failed declaration.
    failed = [guard for guard in registered if not _is_macro(guard)]
    if failed:
        texts = [text_of(registered.pop(guard)) for guard in failed]
        raise InputError(
            "This code, given to DistributeCppCode, did not compile and has been dropped:\n"
            + "\n".join(texts)
            + "\nIf it changes a function that was declared before, the old one is still in force: "
            "restart the kernel, or give the new one another name."
        )
    return tuple(registered.values())


def _is_macro(name: str) -> bool:
    return bool(ROOT.gInterpreter.Declare(f"#ifndef {name}\n#error not declared\n#endif"))
