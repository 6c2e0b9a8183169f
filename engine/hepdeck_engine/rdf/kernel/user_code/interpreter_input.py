"""Takes the user's calls of Declare, ProcessLine, Load and their like."""

import ctypes
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine.hooks.interpreter_calls import Role, file_in
from hepdeck_engine.rdf.kernel.user_code import cling, libraries
from hepdeck_engine.rdf.kernel.user_code.kernel_code import KERNEL_CODE


def take(role: Role, call: Callable[..., Any], text: str, *args: Any) -> Any:
    """Carry out the call, and return what it would."""
    if loaded := file_in(role, text):
        return _file(*loaded, _Loading(role, call, text, args))
    with libraries.noting_loads(applies="LOAD_LIBRARY" in text or "Load(" in text or "cling load" in text):
        if role == "declaration":
            return KERNEL_CODE.take(text, KERNEL_CODE.origin(), lambda: bool(call(text, *args)))
        return call(text, *args) if text.lstrip().startswith(".") else _prompt(call, text, *args)


class _Loading:
    """The user's call that loads a file."""

    def __init__(self, role: Role, call: Callable[..., Any], text: str, args: tuple[Any, ...]) -> None:
        self._role = role
        self._call = call
        self._text = text
        self._args = args
        self.is_made = False
        self.value: Any = None

    def __call__(self) -> bool:
        """Make the call, and return whether it has succeeded."""
        self.is_made = True
        if not self._args and cling.reports_errors(self._call):
            prompt = cling.Prompt(self._call)
            is_loaded, self.value = prompt(self._text), prompt.value
            return is_loaded
        self.value = self._call(self._text, *self._args)
        return self._role in ("prompt", "script") or (self.value or 0) == self.value_for(is_loaded=True)

    def value_for(self, *, is_loaded: bool) -> int:
        return int(is_loaded) if self._role == "compiled macro" else int(is_loaded) - 1


def _prompt(call: Callable[..., Any], text: str, error: Any = None) -> Any:
    prompt = cling.Prompt(call)
    origin = replace(KERNEL_CODE.origin(), is_prompt=True)
    is_taken = KERNEL_CODE.take(text, origin, lambda: prompt(text), prompt)
    code = prompt.error or (0 if is_taken else ROOT.TInterpreter.kRecoverable)
    if isinstance(error, ctypes.c_int):
        error.value = code
    elif error is not None and error is not ROOT.nullptr:
        error[0] = code
    return prompt.value


def _file(role: Role, name: str, arguments: str, loading: _Loading) -> Any:
    folders = ["", *str(ROOT.gROOT.GetMacroPath()).split(":")]
    path = next(filter(Path.is_file, (Path(folder, name).expanduser() for folder in folders)), None)
    if role == "library" or path is None:
        with libraries.noting_loads():
            loading()
        libraries.note(name)
        return loading.value

    def load() -> bool:
        with libraries.leaving_out_compiled(path):  # workers get the macro's source
            return loading()

    # ROOT would load a macro again by unloading all that has been compiled since, which dataframes do not survive.
    is_taken = KERNEL_CODE.take(f'#include "{path.absolute()}"', KERNEL_CODE.origin(), load)
    if loading.is_made:
        return loading.value
    if is_taken and role == "script":
        return ROOT.gInterpreter.ProcessLine(KERNEL_CODE.as_compiled(path.stem) + arguments)
    return loading.value_for(is_loaded=is_taken)
