"""What state a file is in, by its origin's word. For a process that reads through the plug-in."""

import hashlib
import os
from dataclasses import dataclass

from hepdeck_cache import native
from hepdeck_cache.journal.addresses import address_of


@dataclass(frozen=True)
class FileState:
    address: str
    """Its name in a cache's listing, which holds no credentials."""
    size: int
    modified: int
    server: int
    stamp: int
    """Hashes of the server that holds this replica, and of the replica's inode, change time or ETag there."""
    head: bytes
    """The first bytes, which hold ROOT's UUID."""

    @property
    def content(self) -> str:
        """Equal for all replicas."""
        return f"{self.size} {self.modified} {hashlib.sha256(self.head).hexdigest()}"


def state_of(location: str) -> FileState | str:
    """Or why there is none. It waits for the origin, and may be called from many threads."""
    address = address_of(location)
    if address is None:
        return "Its origin cannot be asked whether it has changed."
    answer = os.fsdecode(native.plugin_library().hepdeck_state_of(os.fsencode(location)))
    if answer.startswith("!"):
        return answer[1:]
    *numbers, head = answer.split(" ")
    size, modified, server, stamp = map(int, numbers)
    return FileState(address, size, modified, server, stamp, bytes.fromhex(head))
