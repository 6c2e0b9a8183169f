"""The folders and flags of the kernel's Cling, for libclang."""

import os
import shlex
from functools import cache
from itertools import pairwise
from pathlib import Path

import ROOT

from hepdeck_cache.disk.reserve import Space
from hepdeck_engine.cpp.protocol import CompilerSettings
from hepdeck_engine.rdf.interpreter import support
from hepdeck_model import home

_SYSTEM_FLAGS = ("-cxx-isystem", "-isystem", "-extern-c-isystem", "-c-isystem", "-idirafter")
_PRELUDE_BYTES = 30_000_000
_STANDARDS = {201703: "17", 202002: "20"}


def compiler_settings() -> CompilerSettings:
    standard = ROOT.gInterpreter.Calc("__cplusplus")
    listing = str(support().IncludeFolders()).splitlines()
    folders = [os.path.normpath(folder) for flag, folder in pairwise(listing) if flag in _SYSTEM_FLAGS]
    flags = [f"-std=c++{_STANDARDS.get(standard, '23')}", *(f"-isystem{each}" for each in (*folders, *_root_folders()))]
    folder = home.cache_directory() / "clang"
    return CompilerSettings(
        flags, Path(_root_folders()[0]), None if Space.at(folder).shortfall(_PRELUDE_BYTES) else folder
    )


def user_flags() -> tuple[str, ...]:
    """Return the -I, -D and -U flags that the user has given to Cling."""
    words = [
        *shlex.split(str(ROOT.gInterpreter.GetIncludePath())),
        *shlex.split(os.environ.get("EXTRA_CLING_ARGS", "")),
    ]
    own = tuple(f"-I{folder}" for folder in _root_folders())
    return tuple(
        word for word in words if word.startswith(("-I", "-D", "-U")) and len(word) > 2 and not word.startswith(own)
    )


@cache
def _root_folders() -> tuple[str, str]:
    return str(ROOT.gROOT.GetIncludeDir()).rstrip("/"), str(ROOT.gROOT.GetEtcDir()).rstrip("/")
