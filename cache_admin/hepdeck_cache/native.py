"""Finds and loads the native libraries, and declares the signatures of their C functions."""

import contextlib
import ctypes
import functools
import os
import sys
from pathlib import Path

from hepdeck_model.errors import CacheError, InstallationError

_FOLDER = Path(__file__).parent / "_lib"
_CLIENT = "libXrdCl.so."


def _built(name: str) -> Path:
    path = _FOLDER / name
    if not path.is_file():
        raise CacheError(f"The cache's native library {path} is not built. In a checkout, ./run builds it.")
    return path


def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        needs = f"It needs libcurl and XRootD {xrootd_version()}, such as conda-forge's."
        raise InstallationError(f"The cache's native library {path} does not load: {error}. {needs}") from None


def plugin_path() -> Path:
    """Return the path of the XrdCl plug-in."""
    return _built("libhepdeck_xrdcl.so")


def speed_up_unzipping() -> None:
    """Make ROOT unzip with libdeflate. Call this before loading ROOT. Without libdeflate, ROOT unzips by itself."""
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(_FOLDER / "libhepdeck_unzip.so"), mode=ctypes.RTLD_GLOBAL)


@functools.cache
def journal_library() -> ctypes.CDLL:
    """Return the library for the maintenance of journals and object caches. It does not load XrdCl."""
    return _load(_built("libhepdeck_journal.so"))


def xrootd_version() -> int:
    """Return the major version of XRootD that the plug-in is built for."""
    return int(_built("xrootd-version").read_text())


def require_client(name: str) -> None:
    """Raise an InstallationError unless the plug-in fits the XrdCl library `name`, such as libXrdCl.so.3.0.0."""
    number = int(name.removeprefix(_CLIENT).partition(".")[0])
    # The library's number equals XRootD's major version only since XRootD 6.
    theirs = {2: 4, 3: 5}.get(number, number)
    if theirs != xrootd_version():
        way = f"Build hepdeck from its source here, or install XRootD {xrootd_version()} and a ROOT that uses it."
        raise InstallationError(
            f"The cache's plug-in is built for XRootD {xrootd_version()}, but this environment has XRootD {theirs}. "
            + (way if theirs in (5, 6) else "hepdeck works with XRootD 5 and 6.")
        )


def _load_client() -> None:
    """Load XrdCl, whose place a wheel cannot know. The bare name finds a copy that is loaded or on the search path."""
    client = _CLIENT + str({5: 3}.get(xrootd_version(), xrootd_version()))
    prefixes = filter(None, [sys.prefix, os.environ.get("CONDA_PREFIX"), os.environ.get("ROOTSYS")])
    folders = [Path(prefix, "lib") for prefix in prefixes]
    for candidate in [client, *(str(folder / client) for folder in folders)]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(candidate)
            return
    for other in (path for folder in folders for path in folder.glob(f"{_CLIENT}[0-9]*")):
        require_client(other.name)


@functools.cache
def plugin_library() -> ctypes.CDLL:
    """Load the plug-in into this process, and XrdCl with it."""
    path = plugin_path()
    _load_client()
    library = _load(path)
    library.hepdeck_enter.argtypes = [ctypes.c_char_p]
    library.hepdeck_enter.restype = ctypes.c_int64
    library.hepdeck_leave.argtypes = [ctypes.c_int64]
    library.hepdeck_leave.restype = None
    library.hepdeck_state_of.restype = ctypes.c_char_p
    library.hepdeck_swap_setting.argtypes = [ctypes.c_char_p, ctypes.c_int]
    return library
