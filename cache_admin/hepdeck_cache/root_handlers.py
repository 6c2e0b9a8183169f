"""ROOT handlers that send reads of http and mounted files to the cache plug-in. ROOT's own would bypass XrdCl."""

import functools
import logging
import os
import re
from pathlib import Path
from typing import Any

from hepdeck_cache import native
from hepdeck_model.text.urls import HTTP_SCHEMES

_log = logging.getLogger(__name__)

SOURCE = Path(__file__).with_name("root_handlers.cxx")
HANDLER_CLASS = "hepdeck::RootHandlers"
# Each handler is ROOT's base class, a pattern for the names that it opens, and a method of HANDLER_CLASS.
URLS = [
    ("TFile", "^https?://", "OpenHttp(const char*,const char*)"),
    *(
        ("TFile", f"^{scheme}://", "OpenDav(const char*,const char*,const char*,int)")
        for scheme in ("davs?", "pelican", "osdf")
    ),
    ("TFile", "^x?roots://", "OpenTls(const char*,const char*,const char*,int,int)"),
    ("TSystem", "^roots://", "ConnectTls(const char*,bool)"),
    ("ROOT::Internal::RRawFile", "^https?://", "OpenRaw(std::string_view,ROOT::Internal::RRawFile::ROptions)"),
]
PATHS = ("TFile", "^file:", "OpenPath(const char*,const char*,const char*,int)")
_PLUGIN_URL = re.compile(r"root://hepdeck\.invalid//((?:[0-9a-f]{2})+)")


def plugin_url(location: str) -> str | None:
    """Return the root:// URL that reads `location` through this process's cache, or None if it needs none."""
    # Calling the library loads XrdCl, which a process that is yet to fork must not do.
    may_have_mounts = os.environ.get("HEPDECK_MOUNTS") or native.plugin_library.cache_info().currsize
    if not (may_have_mounts or location.startswith(HTTP_SCHEMES)):
        return None
    url: bytes | None = native.plugin_library().hepdeck_plugin_url(os.fsencode(location))
    return url.decode() if url else None


def with_user_locations(text: str) -> str:
    """Return `text` with the user's own locations in place of plug-in URLs."""
    return _PLUGIN_URL.sub(lambda url: os.fsdecode(bytes.fromhex(url[1])), text)


@functools.cache
def install(root: Any, *, paths: bool) -> None:
    """Register the handlers for paths, or else those for URLs, with the ROOT module `root`.

    They are never removed. While no cache is in force, they open files as ROOT would.
    """
    if not root.gInterpreter.Declare(f'#include "{SOURCE}"'):
        _log.warning("This version of ROOT reads http and mounted files without the cache.")
        return
    for handler in [PATHS] if paths else URLS:
        root.hepdeck.RootHandlers.AddFirst(*handler)
