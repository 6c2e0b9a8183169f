"""Has ROOT read http and mounted files through the cache."""

import ROOT

from hepdeck_cache import root_handlers

_HTTP = ("http://", "https://")


def prepare_for(url: str) -> None:
    """A kernel that reads only root:// and local disks keeps ROOT's handlers as they are."""
    if root_handlers.plugin_url(url):
        root_handlers.install(ROOT, paths=not url.startswith(_HTTP))


def ntuple_url(url: str) -> str:
    """ROOT reads an RNTuple at a path without asking any handler, so one on a slow mount needs another URL."""
    return url if url.startswith(_HTTP) else root_handlers.plugin_url(url) or url
