"""The functions that each runner calls before its first chunk."""

import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cloudpickle

from hepdeck_engine.rdf.distrdf import BaseBackend
from hepdeck_engine.rdf.kernel.user_code import libraries
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE
from hepdeck_model.errors import InputError


@dataclass(frozen=True)
class Initialization:
    call: partial[Any]
    number: int
    declares: frozenset[object] = frozenset()
    """The identities of the C++ declarations that it has made in the kernel."""
    reads: tuple[tuple[str, Path], ...] | None = None
    """All the files that it reads, each with its path on a worker. None unless the user has named them."""


_numbers = count(1)
_earlier = BaseBackend.initialization
INITIALIZATIONS = [Initialization(_earlier, next(_numbers))] if isinstance(_earlier, partial) else []


def add(call: partial[Any], reads: Iterable[Path] | None = None) -> None:
    """Call the function, and keep it. It replaces an equal call, and one whose C++ it defines anew."""
    files = None if reads is None else tuple((_path_on_workers(path), path.absolute()) for path in reads)
    before = KERNEL_CODE.code
    with KERNEL_CODE.declaring(is_initialization=True), libraries.repeated_by_workers():
        call()
    declares: set[object] = {
        entry.declaration.identity for entry in set(KERNEL_CODE.code.entries) - set(before.entries)
    }
    replaced = {entry.declaration.identity for entry in set(before.entries) - set(KERNEL_CODE.code.entries)}
    for old in [each for each in INITIALIZATIONS if each.declares & replaced or _is_same(each.call, call)]:
        INITIALIZATIONS.remove(old)
        declares |= old.declares
    INITIALIZATIONS.append(Initialization(call, next(_numbers), frozenset(declares), files))


def _path_on_workers(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"initialize is said to read {path}, but there is no such file.")
    return path.name if path.is_absolute() or ".." in path.parts else str(path)


def _is_same(old: partial[Any], new: partial[Any]) -> bool:
    """A function that a cell has defined again counts as the same. Two lambdas do only if their code is equal."""

    def described(call: partial[Any]) -> object:
        name, code = getattr(call.func, "__qualname__", repr(call.func)), getattr(call.func, "__code__", None)
        body = (code.co_code, code.co_consts, code.co_names) if code and name.endswith("<lambda>") else None
        cells = [cell.cell_contents for cell in getattr(call.func, "__closure__", None) or ()]
        return getattr(call.func, "__module__", None), name, body, cloudpickle.dumps((cells, call.args, call.keywords))

    with suppress(TypeError, ValueError, pickle.PicklingError):  # which a run reports
        return described(old) == described(new)
    return False
