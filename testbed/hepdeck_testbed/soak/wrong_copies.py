"""The soak's files in the federation, of which the server "a" may hold wrong copies for a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hepdeck_testbed.federation.servers import DATA_SERVERS, Federation


class WrongCopies:
    def __init__(self, federation: Federation) -> None:
        self._federation = federation
        self._spoil: Callable[[bytes], bytes] | None = None

    def put(self, name: str, content: bytes) -> None:
        self._federation.put(name, content, ("b",))
        self._federation.put(name, self._spoil(content) if self._spoil else content, ("a",))

    def remove(self, name: str) -> None:
        for host in DATA_SERVERS:
            (self._federation.folder(host) / name).unlink()

    @contextmanager
    def made_by(self, spoil: Callable[[bytes], bytes]) -> Iterator[None]:
        """Inside the block, "a" holds what `spoil` makes of each file, also of new ones."""
        self._change(spoil)
        yield
        self._change(None)

    def _change(self, spoil: Callable[[bytes], bytes] | None) -> None:
        self._spoil = spoil
        for path in sorted(self._federation.folder("b").glob("*.root")):
            self._federation.put(path.name, spoil(path.read_bytes()) if spoil else path.read_bytes(), ("a",))
