"""Adds up an XCache's monitoring stream, in which it reports each file that its last reader has closed."""

import re
import socket
import threading
from pathlib import Path
from typing import Self

import filelock
from pydantic import ValidationError

from hepdeck_model.errors import CacheError
from hepdeck_model.shape import Shape

_VERSION = 1
_HEADER = re.compile(rb'\{"code":"g","pseq": *(\d{1,3}),"stod":(\d+),"sid":(\d+),.*"type":"C"')
# The server does not escape a file's name, so a line need not be JSON. The figures come after the name.
_CLOSE = re.compile(
    rb'\{"event":"file_close",.*,"b_hit":(\d{1,19}),"b_miss":(\d{1,19}),"b_bypass":(\d{1,19})'
    rb'(?:,"b_todisk":(\d{1,19}))?(?:,"\w+":-?\d+)*\}'
)
_SEQUENCE_LENGTH = 1000


class Totals(Shape):
    version: int = _VERSION
    closes: int = 0
    bytes_hit: int = 0
    bytes_missed: int = 0
    """Bytes that readers got from the origin through the XCache, whether it stored them or not."""
    bytes_stored: int = 0
    """Bytes of the whole blocks that were fetched from origins and written to disk."""
    datagrams_lost: int = 0


def read(path: Path) -> Totals | None:
    """Return the totals in `path`, or None if no collector has written them yet."""
    try:
        totals = Totals.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CacheError(f"Cannot read the XCache's statistics {path}: {error.strerror}.") from None
    except ValidationError:
        totals = None
    if totals is None or "closes" not in totals.model_fields_set:
        raise CacheError(f"{path} is not a file that `hepdeck xcache collect` wrote.")
    if totals.version != _VERSION:
        raise CacheError(f"{path} has version {totals.version}. Use a newer hepdeck.")
    return totals


class Collector:
    """Receives the monitoring stream and adds it to the totals in `path`. Listens from creation until it is closed."""

    def __init__(self, path: Path, host: str, port: int) -> None:
        self._path = path
        self._last: dict[tuple[bytes, bytes], int] = {}
        self._lock = filelock.FileLock(f"{path}.lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
            self.totals = read(path) or Totals()
            self._save()
            self._socket = _bind(host, port)
        except filelock.Timeout:
            raise CacheError(f"Another collector is writing {path}.") from None
        except OSError as error:
            self._lock.release()
            raise CacheError(f"Cannot write {path}: {error.strerror}.") from None
        except CacheError:
            self._lock.release()
            raise

    @property
    def port(self) -> int:
        return int(self._socket.getsockname()[1])

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.add_datagram(self._socket.recv(2**16))
            except TimeoutError:
                continue

    def add_datagram(self, datagram: bytes) -> None:
        """Add a datagram to the totals. One that is not of the cache's stream is ignored."""
        header, *lines = datagram.replace(b"\0", b"\n").split(b"\n")
        if not (found := _HEADER.match(header)):
            return
        sender, number = (found[2], found[3]), int(found[1])
        skipped = (number - self._last.get(sender, number - 1) - 1) % _SEQUENCE_LENGTH
        if skipped == _SEQUENCE_LENGTH - 1:
            return  # a duplicate
        late = skipped > _SEQUENCE_LENGTH // 2
        if not late:
            self._last[sender] = number
        closes = [[int(figure) for figure in close.groups(b"0")] for line in lines if (close := _CLOSE.fullmatch(line))]
        self.totals = Totals(
            closes=self.totals.closes + len(closes),
            bytes_hit=self.totals.bytes_hit + sum(hit for hit, *_ in closes),
            bytes_missed=self.totals.bytes_missed + sum(missed + bypassed for _, missed, bypassed, _ in closes),
            bytes_stored=self.totals.bytes_stored + sum(stored for *_, stored in closes),
            datagrams_lost=max(0, self.totals.datagrams_lost + (-1 if late else skipped)),
        )
        self._save()

    def _save(self) -> None:
        draft = Path(f"{self._path}.new")
        try:
            draft.write_text(self.totals.model_dump_json())
            draft.replace(self._path)
        except OSError as error:
            raise CacheError(f"Cannot write {self._path}: {error.strerror}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._lock.release()


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise CacheError(f"Cannot listen at {host}:{port}: {error.strerror}.") from None
    listener.settimeout(0.2)
    return listener
