"""From what a user gives as `cache=` to a cache that is ready for use."""

import ctypes
import os
import re
from dataclasses import dataclass
from pathlib import Path

from hepdeck_cache import native
from hepdeck_model import home
from hepdeck_model.errors import CacheError

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")


@dataclass(frozen=True)
class Cache:
    """A journal cache, or none."""

    directory: Path | None
    """None when the cache is off. Bytes are counted all the same."""
    limit: int | None
    """In bytes. None keeps the limit that the cache has stored."""

    def __post_init__(self) -> None:
        if self.limit is not None and not 0 < self.limit < 2**63:
            raise CacheError(f"A cache cannot have a limit of {self.limit} bytes. Give a positive size, such as 20GB.")

    def __str__(self) -> str:
        return "off" if self.directory is None else str(self.directory)


def resolve(spec: str | None, limit: int | None = None) -> Cache:
    """The cache that `spec` names: a directory, "off", or the user's private one if it is empty."""
    if not spec:
        return Cache(home.cache_directory() / "journal", limit)
    if spec == "off":
        return Cache(None, limit)
    # The rest of a URL may hold credentials, so the message leaves it out.
    if url := _URL.match(spec.lstrip()):
        raise CacheError(f'A cache cannot be a {url[1]}:// URL: this version supports only a directory or "off".')
    if "\0" in spec:
        raise CacheError(f"The cache {spec!r} is not a path.")
    try:
        return Cache(Path(spec).expanduser().absolute(), limit)
    except RuntimeError:
        raise CacheError(f"The cache {spec} starts with a home directory that does not exist.") from None


def prepare(cache: Cache) -> None:
    """Create the cache, store its limit and evict down to it. One that is read-only or full is left as it is."""
    if cache.directory is None:
        return
    message = ctypes.create_string_buffer(8192)
    if native.journal_library().hepdeck_prepare(os.fsencode(cache.directory), cache.limit or 0, message, len(message)):
        raise CacheError(os.fsdecode(message.value))
