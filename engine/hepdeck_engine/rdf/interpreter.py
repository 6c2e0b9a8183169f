"""ROOT's interpreter, made to raise where it would only print."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_model.errors import RunError


def declare(code: str) -> None:
    if not ROOT.gInterpreter.Declare(code):
        raise RunError(f"this C++ does not compile:\n{code}")


@cache
def support() -> Any:
    """The namespace of support.hxx."""
    # Without this, ROOT takes root://localhost/... for a path on the local disk.
    ROOT.gEnv.SetValue("TFile.ForceRemote", 1)
    declare(f'#include "{Path(__file__).with_name("support.hxx")}"')
    return ROOT.hepdeck


@contextmanager
def collected_errors() -> Iterator[list[str]]:
    """The list fills, as the block is left, with the errors that ROOT reported in it. Does not nest."""
    errors: list[str] = []
    support().ErrorLog.Begin()
    try:
        yield errors
    finally:
        errors.extend(dict.fromkeys(str(error).strip() for error in support().ErrorLog.End()))
