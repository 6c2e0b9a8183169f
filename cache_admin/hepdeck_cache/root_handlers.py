"""Sending ROOT's reads of http and mounted files to the plug-in. ROOT would read them without XrdCl."""

import ctypes
import functools
import logging
import os
import re
from pathlib import Path
from typing import Any

from hepdeck_cache import native

_log = logging.getLogger(__name__)

SOURCE = Path(__file__).with_name("root_handlers.cxx")
# ROOT's base class, the names to take, and our method for them.
HTTP = ("TFile", "^https?://", "OpenHttp(const char*,const char*)")
RAW = ("ROOT::Internal::RRawFile", "^https?://", "OpenRaw(std::string_view,ROOT::Internal::RRawFile::ROptions)")
PATHS = ("TFile", "^file:", "OpenPath(const char*,const char*,const char*,int)")
_STEERED = re.compile(r"root://hepdeck\.invalid//((?:[0-9a-f]{2})+)")


def plugin_url(location: str) -> str | None:
    """A root:// URL that reads `location` through this process's cache. None if it needs no steering."""
    # To ask would load XrdCl, which a process that is yet to fork must not do.
    may_have_mounts = os.environ.get("HEPDECK_MOUNTS") or native.plugin_library.cache_info().currsize
    if not (may_have_mounts or location.startswith(("http://", "https://"))):
        return None
    steer = native.plugin_library().hepdeck_steer
    steer.restype = ctypes.c_char_p
    url: bytes | None = steer(os.fsencode(location))
    return url.decode() if url else None


def with_user_locations(text: str) -> str:
    """`text` with the user's own locations in place of steered URLs."""
    return _STEERED.sub(lambda url: os.fsdecode(bytes.fromhex(url[1])), text)


@functools.cache
def install(root: Any, *, paths: bool) -> None:
    """Give `root`, the module, our handlers for good. While no cache is in force, they open files as ROOT would."""
    if not root.gInterpreter.Declare(f'#include "{SOURCE}"'):
        _log.warning("This version of ROOT reads http and mounted files without the cache.")
        return
    for handler in [PATHS] if paths else [HTTP, RAW]:
        root.hepdeck.Steering.AddFirst(*handler)
