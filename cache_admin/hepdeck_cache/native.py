"""The native libraries: where they are, and the signatures of their C functions."""

import contextlib
import ctypes
import functools
import os
import sys
from pathlib import Path

from hepdeck_model.errors import CacheError

_FOLDER = Path(__file__).parent / "_lib"


def _built(name: str) -> Path:
    path = _FOLDER / name
    if not path.is_file():
        raise CacheError(f"The cache's native library {path} is not built. In a checkout, ./run builds it.")
    return path


def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise CacheError(f"The cache's native library {path} does not load: {error}") from None


def plugin_path() -> Path:
    """The XrdCl plug-in."""
    return _built("libhepdeck_xrdcl.so")


def speed_up_unzipping() -> None:
    """Before this process loads ROOT. Where libdeflate is missing, ROOT unzips by itself."""
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(_FOLDER / "libhepdeck_unzip.so"), mode=ctypes.RTLD_GLOBAL)


@functools.cache
def journal_library() -> ctypes.CDLL:
    """Upkeep of a journal. It does not load XrdCl."""
    return _load(_built("libhepdeck_journal.so"))


@functools.cache
def plugin_library() -> ctypes.CDLL:
    """The plug-in, and with it XrdCl, loaded into this process."""
    path = plugin_path()
    # A wheel cannot know where XRootD is. By bare name this finds a copy that is loaded or on the search path.
    client = "libXrdCl.so.3"
    prefixes = filter(None, [sys.prefix, os.environ.get("CONDA_PREFIX"), os.environ.get("ROOTSYS")])
    for candidate in [client, *(str(Path(prefix, "lib", client)) for prefix in prefixes)]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(candidate)
            break
    library = _load(path)
    library.hepdeck_enter.argtypes = [ctypes.c_char_p]
    library.hepdeck_enter.restype = ctypes.c_int64
    library.hepdeck_leave.argtypes = [ctypes.c_int64]
    library.hepdeck_leave.restype = None
    library.hepdeck_state_of.restype = ctypes.c_char_p
    library.hepdeck_swap_setting.argtypes = [ctypes.c_char_p, ctypes.c_int]
    return library
