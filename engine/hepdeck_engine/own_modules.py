"""Finds the user's own Python modules and editable packages, which workers cannot be expected to have."""

import ast
import dis
import io
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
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
# Workers have these, wherever they are installed.
_REQUIRED = (
    "hepdeck",
    "hepdeck_backends",
    "hepdeck_cache",
    "hepdeck_engine",
    "hepdeck_model",
    "ROOT",
    "cppyy",
    "DistRDF",
)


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


def pickled_with_modules(value: object) -> tuple[bytes, dict[str, bytes]]:
    """Return the value's pickle, and the files of the user's own modules that it needs, by their paths under FOLDER."""
    pickler = _Pickler(pickled := io.BytesIO())
    pickler.dump(value)
    contents: dict[str, bytes] = {}
    seen, waiting = {"", "__main__", *_REQUIRED}, sorted(pickler.modules)
    while waiting:
        if (name := waiting.pop().partition(".")[0]) not in seen:
            seen.add(name)
            for relative, content in _contents_of(name).items():
                contents[f"{FOLDER}/{relative}"] = content
                waiting += _imports_in(content) if relative.endswith(".py") else ()
    return pickled.getvalue(), dict(sorted(contents.items()))


def _contents_of(name: str) -> dict[str, bytes]:
    if not any(map(_is_own, _places(name))):
        return {}
    try:
        files = files_of(name)
        if (size := sum(path.stat().st_size for path in files.values())) > _MAX_BYTES:
            largest = max(files.values(), key=lambda path: path.stat().st_size)
            raise InputError(
                f"Your package {name} holds {format_size(size)}, and at most {format_size(_MAX_BYTES)} go with a run. "
                f"Move data such as {largest} out of its folder."
            )
        return {relative: path.read_bytes() for relative, path in files.items()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}, of your package {name}: {error.strerror}.") from None


def files_of(name: str) -> dict[str, Path]:
    """Return the files of a top-level module or package, data files too, by the paths under which they import."""
    files = {}
    for place in reversed(_places(name)):
        if not place.is_dir():
            files[place.name] = place
        for folder, folders, names in place.walk(follow_symlinks=True):
            folders[:] = [each for each in folders if not each.startswith((".", "__pycache__"))]
            shown = (folder / each for each in names if not each.startswith("."))
            files |= {f"{name}/{path.relative_to(place)}": path for path in shown if path.is_file()}
    return files


def _places(name: str) -> list[Path]:
    """Return a top-level module's file, or a package's folders. Nothing is imported."""
    spec: ModuleSpec | None = None
    with suppress(ImportError, ValueError):
        spec = None if name in sys.stdlib_module_names else find_spec(name)
    if spec and spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    return [Path(spec.origin)] if spec and spec.has_location and spec.origin else []


def _is_own(place: Path) -> bool:
    return _INSTALLED.isdisjoint(place.parts) and not place.is_relative_to(sysconfig.get_path("stdlib"))


def _imports_in(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # an error only if a worker imports the file
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module
