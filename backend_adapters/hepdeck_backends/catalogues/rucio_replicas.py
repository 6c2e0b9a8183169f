"""Chooses and orders a file's replicas among those that Rucio lists."""

from collections.abc import Mapping
from typing import Any

from hepdeck_backends.catalogues.replies import ListedFile
from hepdeck_model.facility.dataset_rules import url_fault

_SCHEMES = ("root", "roots", "https", "davs", "http", "dav")
"""The protocols that workers read, the preferred one first."""


def listed_file(name: str, pfns: Mapping[str, Mapping[str, Any]]) -> ListedFile:
    """Return the file with its readable replicas, in a fixed order: Rucio's own may change with every request."""
    on_disk = {url: replica for url, replica in pfns.items() if replica.get("type") != "TAPE"}
    # A replica with `client_extract` is a whole ZIP archive, of which the file is one member.
    readable = [url for url in on_disk if _scheme(url) in _SCHEMES and not on_disk[url].get("client_extract")]
    unsigned = [url for url in readable if not url_fault(url)]
    if unsigned:
        unsigned.sort(key=lambda url: (bool(on_disk[url].get("volatile")), _SCHEMES.index(_scheme(url)), url))
        return ListedFile(name=name, urls=unsigned)
    if readable:
        why = "has only URLs with a signature, a user's name or a wildcard"
    elif on_disk:
        why = "cannot be read by XRootD or HTTP at any site"
    elif pfns:
        why = "is only on tape. Ask for a copy on disk, with a Rucio rule"
    else:
        why = "has no replica at a site that is up"
    return ListedFile(name=name, urls=[], why_unavailable=why)


def _scheme(url: str) -> str:
    return url.partition("://")[0]
