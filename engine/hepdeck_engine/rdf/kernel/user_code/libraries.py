"""The shared libraries that the user has loaded into the kernel."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.definitions import Definition, Libraries, portable
from hepdeck_engine.kernel.cpp import assumptions
from hepdeck_engine.kernel.cpp.expression_info import ExpressionInfo
from hepdeck_engine.kernel.declarations.headers import is_installed
from hepdeck_engine.kernel.library_memory import LibraryMemory
from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_model.errors import InputError

_NOT_THE_USERS = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$|/libhepdeck_[^/]*$")

_asked_for: dict[Path, None] = {}
_as_loaded: dict[Path, LibraryMemory] = {}
_compiled_macros: set[Path] = set()


@contextmanager
def noting_loads(*, applies: bool = True) -> Iterator[None]:
    before = set(_loaded()) if applies else None
    yield
    if before is not None:
        for path in (path for path in _loaded() if path not in before):
            _asked_for[path] = None
            if not (_is_roots(path) or _NOT_THE_USERS.search(str(path))):
                with suppress(OSError, ValueError):  # its file is gone, or is another than the one that is loaded
                    _as_loaded[path] = LibraryMemory(path)


@contextmanager
def repeated_by_workers() -> Iterator[None]:
    """Workers do what the block does, so what it changes in libraries is no cause for a refusal."""
    before = {path: memory.now() for path in _watched() if (memory := _memory_of(path))}
    yield
    for path in _watched():
        if path in before:
            _as_loaded[path].expect_changes_since(before[path])
        else:
            with suppress(OSError, ValueError):
                _as_loaded[path] = LibraryMemory(path)


def note(name: str) -> None:
    """Note a library that the user has asked for, which another may have loaded already."""
    if found := ROOT.gSystem.DynamicPathName(name, True):
        _asked_for[Path(str(found)).absolute()] = None


@contextmanager
def leaving_out_compiled(macro: Path) -> Iterator[None]:
    with noting_loads():
        yield
    _compiled_macros.update(path for path in _asked_for if path.stem == macro.name.replace(".", "_"))


def needed(infos: Collection[ExpressionInfo], schema_frames: Iterable[Any]) -> list[Libraries]:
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
    _check_unchanged(_called(infos, own))
    is_unseen = any(info.impure_reason or info.relies_on_vouching for info in infos)
    if own and (is_unseen or any(map(_has_objects, schema_frames))):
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


def _called(infos: Collection[ExpressionInfo], own: list[Path]) -> list[Path]:
    """Return the libraries that the expressions may call: all of the user's, and installed ones by their symbols."""
    names = {name for info in infos for name in info.unseen_names} - {"std", "ROOT"}
    watched = ((path, _memory_of(path)) for path in _watched() if is_installed(path)) if names else ()
    installed = [path for path, memory in watched if memory and any(map(memory.has_name, names))]
    return [*(own if any(info.calls_unseen for info in infos) else ()), *installed]


def _watched() -> list[Path]:
    """Return the libraries that the user has loaded or built, and those that ROOT has loaded for the user's names."""
    return [path for path in _loaded() if path in _as_loaded or _is_own(path) or _is_autoloaded(path)]


@cache
def _is_autoloaded(library: Path) -> bool:
    return library.with_suffix(".rootmap").exists() and not _is_roots(library)


def _memory_of(path: Path) -> LibraryMemory | None:
    if path not in _as_loaded and path not in _compiled_macros:
        with suppress(OSError, ValueError):  # its file is gone, or is another than the one that is loaded
            memory, loaded = LibraryMemory(path), _loaded()
            earlier = filter(Path.is_file, loaded[: loaded.index(path)])
            memory.compare_with_new_process([each for each in earlier if _workers_may_load(each)])
            _as_loaded[path] = memory
    return _as_loaded.get(path)


def _workers_may_load(library: Path) -> bool:
    is_asked_for = library in _asked_for and not _NOT_THE_USERS.search(str(library))
    return is_asked_for or _is_roots(library) or _is_own(library)


def _class_addresses() -> list[int]:
    return [ROOT.addressof(each) for each in ROOT.gROOT.GetListOfClasses()]


def _check_unchanged(libraries: Iterable[Path]) -> None:
    for path in filter(Path.is_file, libraries):
        name = re.sub(r"\W", "_", path.name.partition(".so")[0])
        if not (memory := _memory_of(path)) or memory.is_rebuilt():
            raise InputError(f"{path} has changed since the kernel loaded it. Restart the kernel.")
        if name in assumptions.current().scratch:
            continue
        if memory.why_unknown:
            raise InputError(
                f"A new process cannot load {path}, so it is not known whether the kernel has changed its variables: "
                f"{memory.why_unknown}\nRestart the kernel, and load it with ROOT.gSystem.Load after `import hepdeck`."
            )
        if memory.changed(_class_addresses):
            raise InputError(
                f"The kernel has changed the variables of {path} since it was loaded, and workers would load it "
                "afresh. Set it up only in a function that you give to hepdeck.initialize. If no result depends on "
                f"the change, say so with hepdeck.scratch({name!r})."
            )


def _is_roots(library: Path) -> bool:
    """Each of ROOT's own libraries has a C++ module beside it."""
    return is_installed(library) and library.with_name(f"{library.stem.removeprefix('lib')}.pcm").exists()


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
