"""Has ROOT read http and mounted files through the cache."""

import ROOT

from hepdeck_cache import root_handlers
from hepdeck_model.text.urls import HTTP_SCHEMES


def prepare_for(url: str) -> None:
    """Install the ROOT handlers if `url` needs them. A kernel that reads only root:// and local disks needs none."""
    if url.startswith(("roots://", "xroots://")):
        root_handlers.install(ROOT, paths=False)
    elif root_handlers.plugin_url(url):
        root_handlers.install(ROOT, paths=not url.startswith(HTTP_SCHEMES))


def ntuple_url(url: str) -> str:
    """Return the URL to open an RNTuple by. ROOT asks a handler only about http(s), so others need a plug-in URL."""
    return url if url.startswith(("http://", "https://")) else root_handlers.plugin_url(url) or url
