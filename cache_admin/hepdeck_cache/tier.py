"""What every kind of cache offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from hepdeck_cache.disk.reserve import Space
from hepdeck_model.contents import CachedFile, TierUsage, Verdict
from hepdeck_model.errors import CacheError, UnsupportedError
from hepdeck_model.text.sizes import format_size

type Ranges = list[tuple[int, int]]
"""Starts and stops in a file: ascending, with gaps between them."""


class Tier(ABC):
    """One cache of one kind. Making it does no I/O. What fails raises a CacheError that names the cause.

    A kind overrides what it can do. A `url` is as a user gives it to ROOT, or as `files` shows it.
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    """To begin a sentence with, such as "An XCache"."""
    is_on_node: ClassVar[bool]
    """Whether each node may have its own."""

    @property
    @abstractmethod
    def location(self) -> str:
        """As `cache=` would name it."""

    @abstractmethod
    def variables(self) -> dict[str, str]:
        """The settings, as environment variables, that send a process's reads through it."""

    @abstractmethod
    def prepare(self) -> None:
        """Make it ready for reads. Raises for a set-up that the user must mend, and not for one that is only down."""

    @property
    def directory(self) -> Path | None:
        """Where this host's reads would fill it, if that is a directory."""
        return None

    def examine(self) -> None:
        """Raises if reads from this host would pass it by. Changes nothing."""
        if self.directory:
            existing = next(place for place in (self.directory, *self.directory.parents) if os.path.lexists(place))
            if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
                raise CacheError(f"You cannot write in {existing}. Mend its permissions, or choose another cache.")
            space = Space.at(existing)
            # A cache that has filled its disk up to the reserve is at work, since it can evict.
            if space.shortfall() and space.shortfall() >= (self.usage().bytes_used or 0):
                raise CacheError(
                    f"The disk or quota of {existing} has {format_size(space.free)} free, and a cache leaves "
                    f"{format_size(space.free + space.shortfall())}. Make room, or choose another cache."
                )

    def usage(self) -> TierUsage:
        raise self._cannot("tell how full it is")

    def files(self) -> Iterator[CachedFile]:
        """The most recently used first."""
        raise self._cannot("list its files")

    def file(self, url: str) -> CachedFile | None:  # noqa: ARG002
        raise self._cannot("tell what it has of a file")

    def ranges(self, file: CachedFile) -> Ranges:  # noqa: ARG002
        raise self._cannot("tell which parts of a file it has")

    def evict(self, file: CachedFile) -> None:  # noqa: ARG002
        """Remove it, pinned or not. One that is gone already is no error."""
        raise self._cannot("evict a file")

    def pin(self, url: str) -> None:  # noqa: ARG002
        """Spare the file from automatic eviction, also if none of it is cached yet."""
        raise self._cannot("pin a file")

    def unpin(self, url: str) -> None:  # noqa: ARG002
        raise self._cannot("pin a file")

    def verify(self, file: CachedFile) -> Verdict:  # noqa: ARG002
        """Check every cached byte. Changes nothing."""
        raise self._cannot("verify its contents")

    def _cannot(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{self.title} cannot {what}.")
