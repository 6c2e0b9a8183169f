"""The journal cache. The native library is the one implementation of its format."""

import ctypes
import os
from pathlib import Path

from hepdeck_cache import native
from hepdeck_cache.tier import Tier
from hepdeck_model.errors import CacheError


class Journal(Tier):
    kind = "journal"
    title = "A journal"
    is_on_node = True

    def __init__(
        self, directory: Path, limit: int | None = None, low_watermark: int | None = None, group: str | None = None
    ) -> None:
        """None keeps what the cache has stored."""
        self._directory = directory
        self._limit = limit
        self._low_watermark = low_watermark
        self._group = group

    @property
    def location(self) -> str:
        return str(self._directory)

    def variables(self) -> dict[str, str]:
        return {"HEPDECK_JOURNAL": str(self._directory.absolute()), "HEPDECK_JOURNAL_LIMIT": str(self._limit or "")}

    def prepare(self) -> None:
        """Create it, store its limit and evict down to that. One that is read-only or full is left as it is."""
        message = ctypes.create_string_buffer(8192)
        directory = os.fsencode(self._directory)
        if native.journal_library().hepdeck_prepare(directory, self._limit or 0, message, len(message)):
            raise CacheError(os.fsdecode(message.value))
