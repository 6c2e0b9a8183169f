"""Tells the plug-in about a file that is about to be read: where else it is, and which version is wanted."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hepdeck_cache import native, root_handlers
from hepdeck_model.text.urls import XROOTD_SCHEMES


@dataclass(frozen=True)
class Claim:
    location: bytes

    @property
    def version(self) -> str | None:
        """The fingerprint of the file that has been opened, if the plug-in knows it."""
        digits: str = native.plugin_library().hepdeck_version_of(self.location).decode()
        return digits if digits.strip("0") else None

    def drop_cached_bytes(self) -> None:
        native.plugin_library().hepdeck_drop(self.location, False)


def is_read_through_plugin(url: str) -> bool:
    return url.startswith(XROOTD_SCHEMES) or bool(root_handlers.plugin_url(url))


@contextmanager
def claimed(
    url: str, replicas: Sequence[str] = (), version: str | None = None, state: str = ""
) -> Iterator[Claim | None]:
    """Inside the block, all opens of `url` in this process get one version, from it or from one of `replicas`.

    With the `FileState.text` that a check has just found, the origin is asked again only for bytes that are not cached.
    Yields None for a file that is not read through the plug-in.
    """
    if not is_read_through_plugin(url):
        yield None
        return
    library, location = native.plugin_library(), os.fsencode(url)
    ticket = library.hepdeck_claim(location, os.fsencode("\n".join(replicas)), (version or "").encode(), state.encode())
    try:
        yield Claim(location)
    finally:
        library.hepdeck_release(ticket)
    # A read goes past the cache only after it has failed with the cached bytes. Its success shows them to be corrupt.
    library.hepdeck_drop(location, True)
