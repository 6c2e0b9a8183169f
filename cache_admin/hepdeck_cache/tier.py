"""The interface that every kind of cache implements."""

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
"""Half-open byte ranges in a file, in ascending order and with gaps between them."""


class Tier(ABC):
    """One store of a cache, such as a node's journal. Creating the object does no I/O.

    A kind overrides the operations that it supports. One that fails raises a CacheError that names the cause. A `url`
    is as a user gives it to ROOT, or as `files` lists it.
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    """The kind's name at the start of a sentence, such as "An XCache"."""
    is_on_node: ClassVar[bool]
    """Whether each node may have its own tier of this kind."""
    can_be_warmed: ClassVar[bool] = False
    """Whether the plug-in fills the tier, so that warming needs no event loop."""
    serves_reads: ClassVar[bool] = True
    """Whether the tier holds files' bytes, and so can be a cluster's cache."""
    has_watermarks: ClassVar[bool] = False
    """Whether `prepare` stores a limit and a low watermark, which then hold for all of the tier's users."""

    @property
    @abstractmethod
    def location(self) -> str:
        """The `cache=` value that names this tier."""

    @abstractmethod
    def variables(self) -> dict[str, str]:
        """Return the environment variables that send a process's reads through this tier."""

    @abstractmethod
    def prepare(self) -> None:
        """Make the tier ready for reads. Raises for a set-up that the user must fix, but not if the tier is down."""

    @property
    def directory(self) -> Path | None:
        """The directory that this host's reads fill, if the tier has one."""
        return None

    def examine(self) -> None:
        """Raise a CacheError if reads from this host would bypass the tier. Changes nothing."""
        if self.directory:
            existing = next(place for place in (self.directory, *self.directory.parents) if os.path.lexists(place))
            if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
                raise CacheError(f"You cannot write in {existing}. Fix its permissions, or choose another cache.")
            space = Space.at(existing)
            # A cache that has itself filled the disk up to the reserve still works, since it can evict.
            if space.shortfall() and space.shortfall() >= (self.usage().bytes_used or 0):
                raise CacheError(
                    f"The disk or quota of {existing} has {format_size(space.free)} free, and a cache leaves "
                    f"{format_size(space.free + space.shortfall())}. Make room, or choose another cache."
                )

    def usage(self) -> TierUsage:
        raise self._unsupported("tell how full it is")

    def files(self) -> Iterator[CachedFile]:
        """Return the cached files, the most recently used first."""
        raise self._unsupported("list its files")

    def file(self, url: str) -> CachedFile | None:  # noqa: ARG002
        raise self._unsupported("tell what it has of a file")

    def ranges(self, file: CachedFile) -> Ranges:  # noqa: ARG002
        raise self._unsupported("tell which parts of a file it has")

    def evict(self, file: CachedFile) -> None:  # noqa: ARG002
        """Remove the file, pinned or not. A file that is already gone is no error."""
        raise self._unsupported("evict a file")

    def pin(self, url: str) -> None:  # noqa: ARG002
        """Spare the file from automatic eviction, also if none of it is cached yet."""
        raise self._unsupported("pin a file")

    def unpin(self, url: str) -> None:  # noqa: ARG002
        raise self._unsupported("pin a file")

    def verify(self, file: CachedFile) -> Verdict:  # noqa: ARG002
        """Check every cached byte. Changes nothing."""
        raise self._unsupported("verify its contents")

    def _unsupported(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{self.title} cannot {what}.")
