"""Runs the user's initialization function in a runner, and notes the C++ that it declares."""

import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import ROOT

_LOADED = re.compile(r"\s*\.[LxX]\s+([^\s+(]+)")
_TAKING_CODE = {"TInterpreter": ("Declare", "LoadText", "ProcessLine", "ProcessLineSynch"), "TROOT": ("ProcessLine",)}
_TAKING_FILES = {"TInterpreter": ("LoadFile", "LoadMacro"), "TROOT": ("LoadMacro",), "TSystem": ("CompileMacro",)}


def run_initialization(pickled: bytes, checked: Mapping[str, str]) -> list[str]:
    """Run the function, and return the C++ that it declares.

    Cling gets each text's form in `checked`, if it has one.
    """
    texts: list[str] = []

    def code(text: str) -> str:
        if loaded := _LOADED.match(text):
            file(loaded[1])
        elif not text.lstrip().startswith("."):  # Cling's other commands declare nothing
            texts.append(text)
        return checked.get(text, text)

    def file(name: str) -> str:
        texts.append(f'#include "{name.partition("+")[0]}"')
        return name

    with ExitStack() as stack:
        for methods, note in ((_TAKING_CODE, code), (_TAKING_FILES, file)):
            for class_, names in methods.items():
                for name in names:
                    stack.enter_context(_intercepted(getattr(ROOT, class_), name, note))
        pickle.loads(pickled)()
    return texts


@contextmanager
def _intercepted(class_: Any, name: str, note: Callable[[str], str]) -> Iterator[None]:
    original = class_.__dict__[name]

    def method(self: Any, text: Any, *args: Any, **kwargs: Any) -> Any:
        return original.__get__(self, class_)(note(str(text)), *args, **kwargs)

    setattr(class_, name, method)
    try:
        yield
    finally:
        setattr(class_, name, original)
