"""Finds and loads the native libraries, and declares the signatures of their C functions."""

import contextlib
import ctypes
import functools
import importlib
import os
import sys
from pathlib import Path

from hepdeck_model.errors import CacheError, InstallationError

_FOLDER = Path(__file__).parent / "_lib"
_CLIENTS = {6: "libXrdCl.so.6", 5: "libXrdCl.so.3"}
"""The name of XrdCl's library in each major version of XRootD."""


def _built(name: str) -> Path:
    path = _FOLDER / name
    if not path.is_file():
        raise CacheError(f"The cache's native library {path} is not built. In a checkout, ./run builds it.")
    return path


def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        needs = "It needs libcurl and XRootD, such as conda-forge's."
        raise InstallationError(f"The cache's native library {path} does not load: {error}. {needs}") from None


def plugin_path() -> Path:
    """Return the path under which XrdCl loads the plug-in. XrdCl adds its own major version to the name."""
    if not any(_FOLDER.glob("libhepdeck_xrdcl-*.so")):
        _built("libhepdeck_xrdcl-5.so")
    return _FOLDER / "libhepdeck_xrdcl.so"


def speed_up_unzipping() -> None:
    """Make ROOT unzip with libdeflate. Call this before loading ROOT. Without libdeflate, ROOT unzips by itself."""
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(_FOLDER / "libhepdeck_unzip.so"), mode=ctypes.RTLD_GLOBAL)


@functools.cache
def journal_library() -> ctypes.CDLL:
    """Return the library for the maintenance of journals and object caches. It does not load XrdCl."""
    return _load(_built("libhepdeck_journal.so"))


def xrootd_versions() -> list[int]:
    """Return the major versions of XRootD that the plug-in is built for."""
    return [version for version in sorted(_CLIENTS) if (_FOLDER / f"libhepdeck_xrdcl-{version}.so").is_file()]


def require_client(name: str) -> None:
    """Raise an InstallationError unless there is a plug-in for the XrdCl library `name`, such as libXrdCl.so.3.0.0."""
    plugin_path()
    if not any(f"{name}.".startswith(f"{_CLIENTS[version]}.") for version in xrootd_versions()):
        built = " and ".join(map(str, xrootd_versions()))
        raise InstallationError(f"The cache's plug-in is built for XRootD {built}, but this environment has {name}.")


def _load_client() -> int:
    """Load the XrdCl that ROOT uses, whose place a wheel cannot know, and return its major version."""
    prefixes = filter(None, [sys.prefix, os.environ.get("CONDA_PREFIX"), os.environ.get("ROOTSYS")])
    installed = [path for prefix in prefixes for path in Path(prefix, "lib").glob("libXrdCl.so.[0-9]")]
    if installed:
        require_client(installed[0].name)
    for version, name in _CLIENTS.items():
        if not installed or name == installed[0].name:
            # The bare name finds a copy that is loaded, or on the search path.
            for candidate in [name, *map(str, installed[:1])]:
                with contextlib.suppress(OSError):
                    ctypes.CDLL(candidate)
                    return version
    with contextlib.suppress(ImportError):
        importlib.import_module("pyxrootd.client")  # PyPI's bindings bring an XrdCl of their own
    if loaded := _loaded_clients():
        return loaded[0]
    raise InstallationError("The cache needs XRootD 5 or 6. Install conda-forge's xrootd, or run: pip install xrootd")


def _loaded_clients() -> list[int]:
    found = []
    for version in xrootd_versions():
        with contextlib.suppress(OSError):
            ctypes.CDLL(_CLIENTS[version], mode=os.RTLD_NOLOAD)
            found.append(version)
    return found


@functools.cache
def plugin_library() -> ctypes.CDLL:
    """Load into this process the XrdCl that ROOT uses, and the plug-in for it."""
    plugin_path()
    return _plugin(_load_client())


def plugin_libraries() -> list[ctypes.CDLL]:
    """Return the plug-in for ROOT's XrdCl, and the one for any other XrdCl that this process has loaded."""
    return list(dict.fromkeys([plugin_library(), *map(_plugin, _loaded_clients())]))


@functools.cache
def _plugin(version: int) -> ctypes.CDLL:
    library = _load(_built(f"libhepdeck_xrdcl-{version}.so"))
    for name in ("plugin_url", "state_of", "version_of", "open", "read"):
        getattr(library, f"hepdeck_{name}").restype = ctypes.c_char_p
    for begin, end in [
        (library.hepdeck_enter, library.hepdeck_leave),
        (library.hepdeck_claim, library.hepdeck_release),
    ]:
        begin.restype, end.argtypes = ctypes.c_int64, [ctypes.c_int64]
    return library
