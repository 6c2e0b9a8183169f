"""Sends the user's own Python modules and editable packages, which workers cannot be expected to have."""

import ast
import dis
import io
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from hepdeck_model.errors import InputError
from hepdeck_model.text.sizes import format_size

FOLDER = "hepdeck-python"
"""The folder in a runner's directory that holds the modules."""

_MAX_BYTES = 100_000_000
_INSTALLED = frozenset(["site-packages", "dist-packages", "cvmfs"])
_HEPDECK = ("hepdeck", "hepdeck_backends", "hepdeck_cache", "hepdeck_engine", "hepdeck_model")
_ON_EVERY_WORKER = (*_HEPDECK, "ROOT", "cppyy", "DistRDF")


@dataclass(frozen=True)
class OwnModule:
    """A top-level module or package."""

    name: str
    parents: tuple[str, ...]
    """The folders in which the kernel finds it."""
    why_unsent: str | None = None


@dataclass(frozen=True)
class PickleWithModules:
    pickle: bytes
    modules: tuple[OwnModule, ...]
    files: dict[str, bytes]
    """The modules' files, by their paths under FOLDER."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules that unpickling imports, and those that the pickled code imports when it runs."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            self.modules.update(each.argval for each in dis.get_instructions(value) if each.opname == "IMPORT_NAME")
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(module := getattr(value, "__module__", None), str):
            self.modules.add(module)
        return super().reducer_override(value)


def pickle_with_modules(value: object) -> PickleWithModules:
    pickler = _Pickler(pickled := io.BytesIO())
    pickler.dump(value)
    modules, files = [], {}
    seen, waiting = {"", "__main__", *_ON_EVERY_WORKER}, sorted(pickler.modules)
    while waiting:
        name = waiting.pop().partition(".")[0]
        places = [] if name in seen else _places(name)
        seen.add(name)
        if any(map(_is_own, places)):
            contents, why_unsent = _read(name)
            modules.append(OwnModule(name, tuple(str(place.parent) for place in places), why_unsent))
            for relative, content in contents.items():
                files[f"{FOLDER}/{relative}"] = content
                waiting += _imports_in(content) if relative.endswith(".py") else ()
    return PickleWithModules(pickled.getvalue(), tuple(modules), dict(sorted(files.items())))


def _read(name: str) -> tuple[dict[str, bytes], str | None]:
    """Return a module's files or, if they are too large to send, the message for a worker that lacks it."""
    files, size = {}, 0
    try:
        for relative, path in files_of(name):
            files[relative], size = path, size + path.stat().st_size
            if size > _MAX_BYTES:
                largest = max(files.values(), key=lambda each: each.stat().st_size)
                return {}, (
                    f"Your package {name} is not on this worker, and holds more than the {format_size(_MAX_BYTES)} "
                    f"that go with a run. Move data such as {largest} out of its folder."
                )
        return {relative: path.read_bytes() for relative, path in files.items()}, None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}, of your package {name}: {error.strerror}.") from None


def files_of(name: str) -> Iterator[tuple[str, Path]]:
    """Yield the files of a top-level module or package, data files too, with the paths under which they import."""
    for place in reversed(_places(name)):
        if not place.is_dir():
            yield place.name, place
        for folder, folders, names in place.walk(follow_symlinks=True):
            folders[:] = sorted(each for each in folders if not each.startswith((".", "__pycache__")))
            shown = (folder / each for each in sorted(names) if not each.startswith("."))
            yield from ((f"{name}/{path.relative_to(place)}", path) for path in shown if path.is_file())


def _places(name: str) -> list[Path]:
    """Return a top-level module's file, or a package's folders. Nothing is imported."""
    spec: ModuleSpec | None = None
    with suppress(ImportError, ValueError):
        spec = None if name in sys.stdlib_module_names else find_spec(name)
    if spec and spec.submodule_search_locations:
        return [Path(folder).absolute() for folder in spec.submodule_search_locations]
    return [Path(spec.origin).absolute()] if spec and spec.has_location and spec.origin else []


def is_own_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return name.partition(".")[0] not in ("__main__", *_ON_EVERY_WORKER) and bool(file and _is_own(Path(file)))


def _is_own(place: Path) -> bool:
    return _INSTALLED.isdisjoint(place.parts) and not place.is_relative_to(sysconfig.get_path("stdlib"))


def _imports_in(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # an error only if a worker imports the file
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


class _SourceOnlyLoader(SourceFileLoader):
    """Python would take old bytecode for a file that was edited within a second, and has kept its size."""

    def get_code(self, fullname: str) -> CodeType:  # noqa: ARG002
        return self.source_to_code(self.get_data(self.path), self.path)


class OwnModuleFinder(MetaPathFinder):
    """Imports a module in a runner from the kernel's place if the same files are there, or else from its copy.

    In its own place, a module also finds the files that lie outside its folder.
    """

    def __init__(self, modules: Sequence[OwnModule], files: Mapping[str, bytes], directory: Path) -> None:
        self._modules = {module.name: module for module in modules}
        self._files = files
        self._copies = str(directory / FOLDER)

    def find_spec(self, fullname: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:  # noqa: ARG002
        if not (module := self._modules.get(fullname.partition(".")[0])):
            return None
        spec = PathFinder.find_spec(fullname, path) if path else self._top_level_spec(module)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceOnlyLoader(fullname, spec.loader.path)
        return spec

    def _top_level_spec(self, module: OwnModule) -> ModuleSpec | None:
        spec = PathFinder.find_spec(module.name, list(module.parents)) if self._is_in_place(module) else None
        spec = spec or PathFinder.find_spec(module.name, [self._copies])
        if spec and spec.submodule_search_locations:  # a namespace package would look for its folders on sys.path again
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec

    def _is_in_place(self, module: OwnModule) -> bool:
        prefixes = tuple(f"{FOLDER}/{module.name}{separator}" for separator in "./")
        own = {name.partition("/")[2]: content for name, content in self._files.items() if name.startswith(prefixes)}
        return all(any(_holds(Path(parent, name), own[name]) for parent in module.parents) for name in own)


def _holds(path: Path, content: bytes) -> bool:
    with suppress(OSError):
        return path.read_bytes() == content
    return False
