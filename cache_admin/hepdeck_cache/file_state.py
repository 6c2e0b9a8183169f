"""Asks a file's origin for the file's current state. For processes that read through the plug-in."""

import hashlib
import os
from dataclasses import dataclass

from hepdeck_cache import native
from hepdeck_cache.journal.addresses import address_of


@dataclass(frozen=True)
class FileState:
    address: str
    """The file's name in a cache's listing, which holds no credentials."""
    size: int
    modified: int
    server: int
    """A hash of the server that holds this replica."""
    stamp: int
    """A hash of the replica's inode, change time or ETag on that server."""
    head: bytes
    """The file's first bytes, which hold ROOT's UUID."""

    @property
    def content(self) -> str:
        """A fingerprint of the file's content, which is equal for all replicas."""
        return f"{self.size} {self.modified} {hashlib.sha256(self.head).hexdigest()}"


def state_of(location: str) -> FileState | str:
    """Return the file's state, or an error message. Waits for the origin, and may be called from many threads."""
    address = address_of(location)
    if address is None:
        return "Its origin cannot be asked whether it has changed."
    answer = os.fsdecode(native.plugin_library().hepdeck_state_of(os.fsencode(location)))
    if answer.startswith("!"):
        return answer[1:]
    *numbers, head = answer.split(" ")
    size, modified, server, stamp = map(int, numbers)
    return FileState(address, size, modified, server, stamp, bytes.fromhex(head))
