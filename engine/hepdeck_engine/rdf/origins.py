"""Has ROOT read http and mounted files through the cache."""

import ROOT

from hepdeck_cache import root_handlers

_HTTP = ("http://", "https://")


def prepare_for(url: str) -> None:
    """Install the ROOT handlers if `url` needs them. A kernel that reads only root:// and local disks needs none."""
    if root_handlers.plugin_url(url):
        root_handlers.install(ROOT, paths=not url.startswith(_HTTP))


def ntuple_url(url: str) -> str:
    """Return the URL to open an RNTuple by. ROOT asks no handler about a path, so a slow mount needs a plug-in URL."""
    return url if url.startswith(_HTTP) else root_handlers.plugin_url(url) or url
