"""Runs the user's initialization functions in a runner, and notes the C++ that they declare."""

import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ROOT

from hepdeck_engine.hooks.imports import when_imported
from hepdeck_engine.hooks.interpreter_calls import Role, file_in, intercept


def run_initialization(pickled: bytes, checked: Mapping[str, str]) -> list[str]:
    """Run the functions, and return the C++ that they declare.

    Cling gets each text's form in `checked`, if it has one.
    """
    texts: dict[str, None] = {}

    def handle(role: Role, call: Callable[..., Any], given: Any, *args: Any) -> Any:
        text = str(given).replace(f"{Path.cwd()}/", "")  # so that all runners give the same texts
        if loaded := file_in(role, text):
            texts.update({} if loaded[0] == "library" else {f'#include "{loaded[1]}"': None})
            return call(given, *args)
        result = call(checked.get(text, given), *args)
        if (result or role == "prompt") and not text.lstrip().startswith("."):  # Cling's commands declare nothing
            texts[text] = None
        return result

    when_imported("distributed.worker", _stand_in_for_the_worker)
    restore = intercept(ROOT, handle)
    try:
        for function in pickle.loads(pickled):
            function()
    finally:
        restore()
    return list(texts)


def _stand_in_for_the_worker(module: Any) -> None:
    """Code for ROOT's Dask backend looks for its uploaded files in the worker's directory."""
    module.get_worker = lambda: SimpleNamespace(local_directory=str(Path.cwd()))
