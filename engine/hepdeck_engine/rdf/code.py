"""The user's C++, files and initialization: gathered in the kernel from ROOT's registries, taken in by a runner."""

import pickle
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

import cloudpickle
import ROOT

from hepdeck_engine.rdf.interpreter import declare
from hepdeck_engine.rdf.stock import BaseBackend, text_of
from hepdeck_engine.tasks import UserCode
from hepdeck_model.errors import InputError, RunError

_KERNEL = uuid.uuid4().hex


def gather() -> UserCode:
    """Files are read now, so an edited header reaches the next run."""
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
    code = UserCode(
        declarations=_declarations(),
        headers=tuple(sorted({Path(path).name for path in BaseBackend.headers})),
        libraries=tuple(sorted({Path(path).name for path in BaseBackend.shared_libraries})),
        files=tuple(contents.items()),
        initialize=cloudpickle.dumps(initialize) if isinstance(initialize, partial) else None,
    )
    return code if code == UserCode() else replace(code, kernel=_KERNEL)


def _declarations() -> tuple[str, ...]:
    """DistributeCppCode registers code even when it does not compile. Such code is refused once, then forgotten."""
    registered: dict[str, str] = BaseBackend.strings_to_declare
    # Each is wrapped in an include guard, which Cling takes back with the rest of a failed declaration.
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


def take_in(code: UserCode) -> None:
    """Once for each runner, in its own working directory."""
    for name, content in code.files:
        Path(name).write_bytes(content)
    ROOT.gInterpreter.AddIncludePath(str(Path.cwd()))
    for name in code.headers:
        declare(f'#include "{Path(name).absolute()}"')
    for name in code.libraries:
        if ROOT.gSystem.Load(str(Path(name).absolute())) < 0:
            raise RunError(f"the library {name} cannot be loaded.")
    if code.initialize:
        pickle.loads(code.initialize)()
    for declaration in code.declarations:
        declare(declaration)
