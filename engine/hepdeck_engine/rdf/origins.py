"""Has ROOT read http and mounted files through the cache."""

import ROOT

from hepdeck_cache import steering

_HTTP = ("http://", "https://")


def prepare_for(url: str) -> None:
    """A kernel that reads only root:// and local disks keeps ROOT's handlers as they are."""
    if steering.steered_url(url):
        steering.install(ROOT, paths=not url.startswith(_HTTP))


def ntuple_url(url: str) -> str:
    """ROOT reads an RNTuple at a path without asking any handler, so one on a slow mount needs another URL."""
    return url if url.startswith(_HTTP) else steering.steered_url(url) or url
