"""Gathers the headers, files and initializations that the user has distributed through ROOT's functions."""

import os
import uuid
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import ROOT

from hepdeck_engine.cpp.program import Program
from hepdeck_engine.hooks.distrdf_patches import text_of
from hepdeck_engine.kernel.declarations.headers import Inliner, decoded, is_installed
from hepdeck_engine.kernel.python_digest import FunctionDigest
from hepdeck_engine.own_modules import pickle_with_modules
from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_engine.rdf.interpreter import HEADERS
from hepdeck_engine.rdf.kernel.user_code.initializations import INITIALIZATIONS
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_engine.rdf.kernel.user_code.toolchain import include_folders
from hepdeck_engine.tasks import UserCode
from hepdeck_model.errors import InputError

_KERNEL = uuid.uuid4().hex
_BOUNDS = "hepdeck-bounds.hxx"


def kernel_id() -> str:
    """A process that the kernel has forked goes its own way."""
    return f"{_KERNEL}-{os.getpid()}"


def gather() -> UserCode:
    """Return all that the user has distributed. Files are read now, so an edited header reaches the next run."""
    _check_declarations()
    paths = map(Path, sorted(BaseBackend.headers | BaseBackend.shared_libraries | BaseBackend.pcms | BaseBackend.files))
    contents: dict[str, bytes] = {}
    for name, path in (
        *((path.name, path) for path in paths),
        *(pair for each in INITIALIZATIONS for pair in each.reads or ()),
    ):
        if contents.setdefault(name, content := content_of(path)) != content:
            raise InputError(f"Two distributed files are named {name}, and workers keep them in one directory.")
    sent = pickle_with_modules([each.call for each in INITIALIZATIONS]) if INITIALIZATIONS else None
    code = UserCode(
        headers=header_names(),
        libraries=tuple(sorted({Path(path).name for path in BaseBackend.shared_libraries})),
        files=tuple((contents | (sent.files if sent else {})).items()),
        initialize=sent.pickle if sent else None,
        modules=sent.modules if sent else (),
        initializations=INITIALIZATIONS[-1].number if INITIALIZATIONS else 0,
    )
    return code if code == UserCode() else replace(code, kernel=kernel_id())


def header_names() -> tuple[str, ...]:
    return tuple(sorted({Path(path).name for path in BaseBackend.headers}))


def includable() -> dict[str, Path]:
    """Return the distributed files that C++ may include, by their names on workers."""
    named = (pair for each in INITIALIZATIONS for pair in each.reads or ())
    return {Path(path).name: Path(path) for path in BaseBackend.files | BaseBackend.headers} | dict(named)


def content_of(path: Path) -> bytes:
    """Return a distributed file's content. A header has the user's undistributed includes written into it."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the distributed file {path}: {error.strerror}.") from None
    if path.suffix not in (".h", ".hh", ".hpp", ".hxx") and str(path) not in BaseBackend.headers:
        return content
    text, others = decoded(content), {each.resolve() for each in includable().values()}
    inlined = Inliner(include_folders(), others).inlined(text, (path.resolve(),))
    return content if inlined == text else inlined.encode()


def with_checks(code: UserCode, program: Program, initialized: Iterable[str]) -> UserCode:
    """Return the user's code with a bounds check at each subscript."""
    include = f'#include "{_BOUNDS}"\n#line 1\n'.encode()
    checked = {name: include + content.removeprefix(BOM_UTF8) for name, content in program.checked_files.items()}
    if checked:  # ACLiC may compile these files, so they need their own copy of the header
        checked[_BOUNDS] = (HEADERS / "bounds.hxx").read_bytes()
    return replace(
        code,
        files=tuple((dict(code.files) | checked).items()),
        checked=tuple((text, program.checked_texts[text]) for text in initialized if text in program.checked_texts),
    )


def digest_for_keys(code: UserCode, program: Program) -> str:
    """Return the digest that stands for vouched code in reuse keys.

    If more than `code` may lie behind the vouched code, the digest holds for this kernel only.
    """
    if not all(map(is_installed, program.included)) or any(each.reads is None for each in INITIALIZATIONS):
        return replace(code, kernel=kernel_id()).digest
    digests = [FunctionDigest(each.call) for each in INITIALIZATIONS]
    # A pickle has the notebook's temporary file name in it, so it stands in only for values that are not understood.
    calls = "".join(each.text for each in digests) if all(each.is_whole for each in digests) else code.digest
    return replace(code, kernel=None, initializations=0, initialize=calls.encode()).digest


@cache
def adopt_earlier_code() -> None:
    """Record what the user has distributed before hepdeck was imported."""
    includes = [f'#include "{path}"' for path in sorted(BaseBackend.headers)]
    unseen = {guard: text for guard, text in BaseBackend.strings_to_declare.items() if text not in KERNEL_CODE.seen}
    guarded = (text for guard, text in unseen.items() if _is_macro(guard))
    for text in (*includes, *guarded):
        if text not in KERNEL_CODE.seen and f"{text}\n" not in KERNEL_CODE.seen:
            KERNEL_CODE.take(text, KERNEL_CODE.origin(), lambda: True)


def _check_declarations() -> None:
    """DistributeCppCode registers code even when it does not compile. Such code is refused once, then forgotten."""
    registered: dict[str, str] = BaseBackend.strings_to_declare
    if failed := [guard for guard, text in registered.items() if not KERNEL_CODE.seen.get(text)]:
        texts = "\n".join(text_of(registered.pop(guard)) for guard in failed)
        raise InputError(f"This code, given to DistributeCppCode, did not compile and has been dropped:\n{texts}")


def _is_macro(name: str) -> bool:
    """Each text is wrapped in an include guard, which Cling takes back with the rest of a failed declaration."""
    return bool(ROOT.gInterpreter.Declare(f"#ifndef {name}\n#error not declared\n#endif"))
