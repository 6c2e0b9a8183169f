"""Asks a file's origin for the file's current state. For processes that read through the plug-in."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from hepdeck_cache import native
from hepdeck_cache.journal.addresses import address_of
from hepdeck_cache.reading.claims import claimed


@dataclass(frozen=True)
class FileState:
    address: str
    """The file's name in a cache's listing, which holds no credentials."""
    size: int
    modified: int
    server: int
    """A hash of the server that gave the times."""
    stamp: int
    """A hash of the replica's inode, change time or ETag on that server."""
    has_uuid: bool
    """Whether the fingerprint covers a ROOT file's UUID and date, and so identifies the file under any address."""
    fingerprint: str
    """A digest of the file's size, its first bytes, and a few others."""
    head: bytes
    """The file's first bytes. There are none for a file that is only on tape."""

    @property
    def text(self) -> str:
        """The state as the plug-in writes it."""
        numbers = (self.size, self.modified, self.server, self.stamp, int(self.has_uuid))
        return " ".join([*map(str, numbers), self.fingerprint, self.head.hex()])

    @property
    def content(self) -> str:
        """A name for the file's content, which is equal for all of its copies."""
        return self.fingerprint if self.has_uuid else f"{self.address} {self.modified} {self.fingerprint}"


def state_of(location: str, replicas: Sequence[str] = ()) -> FileState | str:
    """Return the file's state, or an error message. Waits for the origin, and may be called from many threads."""
    address = address_of(location)
    if address is None:
        return "Its origin cannot be asked whether it has changed."
    with claimed(location, replicas) if replicas else nullcontext():
        answer = os.fsdecode(native.plugin_library().hepdeck_state_of(os.fsencode(location)))
    if answer.startswith("!"):
        return answer[1:]
    *numbers, fingerprint, head = answer.split(" ")
    size, modified, server, stamp, has_uuid = map(int, numbers)
    return FileState(address, size, modified, server, stamp, bool(has_uuid), fingerprint, bytes.fromhex(head))
