"""The folders and flags of the kernel's Cling, for libclang."""

import os
import shlex
from functools import cache
from itertools import pairwise
from pathlib import Path

import ROOT

from hepdeck_cache.disk.reserve import Space
from hepdeck_engine.cpp.protocol import CompilerSettings
from hepdeck_engine.kernel.declarations.headers import is_installed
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
    flags = (word for word in words if word.startswith(("-I", "-D", "-U")) and len(word) > 2)
    return tuple(dict.fromkeys(map(_as_system_folder, (flag for flag in flags if not flag.startswith(own)))))


def include_folders() -> list[Path]:
    """Return where Cling and ACLiC look for the user's headers."""
    words = shlex.split(f"{ROOT.gInterpreter.GetIncludePath()} {ROOT.gSystem.GetIncludePath()}")
    return [Path.cwd(), *(Path(word[2:]).absolute() for word in dict.fromkeys(words) if word.startswith("-I"))]


def installed_folders() -> list[str]:
    """Return the folders of installed headers that the user has added."""
    return [flag.removeprefix("-isystem") for flag in user_flags() if flag.startswith("-isystem")]


def _as_system_folder(flag: str) -> str:
    return f"-isystem{flag[2:]}" if flag.startswith("-I") and is_installed(Path(flag[2:])) else flag


@cache
def _root_folders() -> tuple[str, str]:
    return str(ROOT.gROOT.GetIncludeDir()).rstrip("/"), str(ROOT.gROOT.GetEtcDir()).rstrip("/")
