"""ROOT's interpreter, made to raise where it would only print."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import ROOT

from hepdeck_engine import versions
from hepdeck_model.errors import RunError

HEADERS = Path(__file__).with_name("include")
VERSIONS = versions.here(ROOT.__version__)


def declare(code: str) -> None:
    if not ROOT.gInterpreter.Declare(code):
        raise RunError(f"this C++ does not compile:\n{code}")


def is_from_cpp(error: Exception) -> bool:
    """PyROOT raises a bare Exception where it fails to look up the class of the one that was thrown."""
    return isinstance(error, (TypeError, ROOT.std.exception)) or type(error) is Exception


def cause(error: Exception) -> str:
    """Return what went wrong in a call of C++, without PyROOT's list of the overloads that it tried."""
    text = str(error)
    if "just-in-time compilation" in text:
        return "its C++ does not compile."
    thrown = re.search(r"(?ms)=>\n +(?!TypeError)\w+: (.+?)(?=^  \S[^\n]* =>$|\Z)", text)
    return (thrown.group(1) if thrown else text).strip().removesuffix(" (C++ exception)")


@cache
def support(header: str = "support.hxx") -> Any:
    """Compile one of `HEADERS`, and return the C++ namespace `hepdeck`."""
    # Without this, ROOT takes root://localhost/... for a path on the local disk.
    ROOT.gEnv.SetValue("TFile.ForceRemote", 1)
    declare(f'#include "{HEADERS / header}"')
    return ROOT.hepdeck


@contextmanager
def collected_errors() -> Iterator[list[str]]:
    """Yield a list that fills, as the block is left, with the errors that ROOT reported in the block. Does not nest."""
    errors: list[str] = []
    support().ErrorLog.Begin()
    try:
        yield errors
    finally:
        errors.extend(dict.fromkeys(str(error).strip() for error in support().ErrorLog.End()))
