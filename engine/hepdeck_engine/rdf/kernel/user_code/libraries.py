"""The shared libraries that the user has loaded into the kernel."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.definitions import Definition, Libraries, portable
from hepdeck_engine.kernel.cpp.expression_info import ExpressionInfo
from hepdeck_engine.kernel.declarations.headers import is_installed
from hepdeck_engine.kernel.library_memory import variables_of
from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_model.errors import InputError

_NOT_THE_USERS = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$|/libhepdeck_[^/]*$")

_asked_for: dict[Path, None] = {}
_as_loaded: dict[Path, bytes | None] = {}
_compiled_macros: set[Path] = set()


@contextmanager
def noting_loads(*, applies: bool = True) -> Iterator[None]:
    before = set(_loaded()) if applies else None
    yield
    if before is not None:
        for path in (path for path in _loaded() if path not in before):
            _asked_for[path] = None
            if _is_own(path) and not any(_dictionaries(path)):  # a dictionary changes as ROOT looks up its classes
                _as_loaded[path] = _variables(path)


def note(name: str) -> None:
    """Note a library that the user has asked for, which another may have loaded already."""
    if found := ROOT.gSystem.DynamicPathName(name, True):
        _asked_for[Path(str(found)).absolute()] = None


@contextmanager
def leaving_out_compiled(macro: Path) -> Iterator[None]:
    with noting_loads():
        yield
    _compiled_macros.update(path for path in _asked_for if path.stem == macro.name.replace(".", "_"))


def needed(infos: Collection[ExpressionInfo], schema_frames: Iterable[Any], *, is_initialized: bool) -> list[Libraries]:
    """Return the installed libraries, and the user's own if an expression or a column may need one.

    ROOT loads those that have a rootmap file by itself.
    """
    named = [path for path in _asked_for if is_installed(path) and not _NOT_THE_USERS.search(str(path))]
    installed = tuple(portable(str(path)) for path in named if not path.with_suffix(".rootmap").exists())
    found = [Libraries(installed)] if installed else []
    distributed = {Path(path).name for path in BaseBackend.shared_libraries}
    own = [
        path
        for path in filter(_is_own, _loaded())
        if path not in _compiled_macros and path.name not in distributed and path.is_file()
    ]
    is_unseen = any(info.impure_reason or info.relies_on_vouching for info in infos)
    if own and (is_unseen or any(map(_has_objects, schema_frames))):
        if not is_initialized and any(info.calls_unseen for info in infos):
            _check_unchanged(own)
        files = (each for path in own for each in (path, *_dictionaries(path)))
        try:
            found.append(
                Libraries(tuple(path.name for path in own), tuple((each.name, each.read_bytes()) for each in files))
            )
        except OSError as error:
            raise InputError(f"Cannot read the library {error.filename}: {error.strerror}.") from None
    return found


def latched(definitions: Iterable[Definition]) -> dict[str, object]:
    """Return the content of each library, which a runner can load only once."""
    return {
        f"the library {name}": content
        for each in definitions
        if isinstance(each, Libraries)
        for name, content in each.files
    }


def _check_unchanged(libraries: Iterable[Path]) -> None:
    for path in libraries:
        if (before := _as_loaded.get(path)) is not None and _variables(path) != before:
            raise InputError(
                f"The kernel has changed the variables of {path} since it was loaded, or it has been rebuilt, and "
                "workers would load it afresh. Set it up in a function that you give to hepdeck.initialize. If no "
                "result depends on the change, give the library to ROOT.RDF.Distributed.DistributeSharedLibs."
            )


def _variables(library: Path) -> bytes | None:
    with suppress(OSError, ValueError):  # its file is gone, or is another than the one that is loaded
        return variables_of(library)
    return None


def _is_own(library: Path) -> bool:
    return not (is_installed(library) or _NOT_THE_USERS.search(str(library)))


def _dictionaries(library: Path) -> Iterator[Path]:
    return library.parent.glob(f"{library.stem}*_rdict.pcm")


def _has_objects(frame: Any) -> bool:
    types = {str(frame.GetColumnType(column)) for column in frame.GetColumnNames()}
    return any(
        name[0].isupper() and not re.fullmatch(r"ROOT|VecOps|RVec|\w+_t", name)
        for name in re.findall(r"\w+", " ".join(types))
    )


def _loaded() -> list[Path]:
    return [
        Path(each).absolute()
        for each in re.split(r" (?=\.{0,2}/)", str(ROOT.gInterpreter.GetSharedLibs() or ""))
        if each
    ]
