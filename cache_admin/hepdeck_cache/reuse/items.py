"""One item of the reuse store: a payload, then its label, a checksum and the format's name.

The payload comes first so that a column's arrays can be mapped.
"""

import mmap
import os
import struct
from collections.abc import Buffer, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import Field, ValidationError
from xxhash import xxh3_128

from hepdeck_model.shape import Shape

FORMAT = "hepdeck-reuse-2"
_MAGIC = f"{FORMAT}\n".encode()
_FOOTER = struct.Struct(f"<Q32s{len(_MAGIC)}s")
_BLOCK = 1 << 20
# Each mapping takes a file descriptor.
_LEAST_MAPPED = 1 << 20


class InputFile(Shape):
    """The part of a label that every version of the format has."""

    address: str
    size: int


class ColumnLabel(Shape):
    name: str
    type: str
    rows: int
    """The number of entries that have a value."""
    values: tuple[int, int]
    offsets: tuple[int, int] | None = None
    present: tuple[int, int] | None = None
    """The start and stop of each array in the payload."""
    seconds: float
    """What it took to read or compute the column, and those that it depends on."""


class Label(InputFile):
    server: int
    stamp: int
    modified: int = 0
    """The fields up to `modified` are from the FileState of the input file."""
    file_id: str | None
    file_version: str | None = None
    parts: int
    start: int
    stop: int
    entries: int
    """The fields from `file_id` to `entries` are as in the record of the task that read the input file."""
    results: dict[str, tuple[int, int]] = Field(default_factory=dict)
    """The start and stop of each result in the payload, by the result's key."""
    column: ColumnLabel | None = None


class DamagedError(Exception):
    pass


class Item:
    """An open item, which stays readable even if it is evicted."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        status = os.fstat(file.fileno())
        # Results are unpickled, and the directories above the store may be open to others.
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise DamagedError
        self._end = status.st_size - _FOOTER.size
        label, self._digest, magic = _read_trailer(file)
        if magic != _MAGIC:
            raise DamagedError
        try:
            self.label = Label.model_validate_json(label)
        except ValidationError:
            raise DamagedError from None

    def content(self) -> Buffer:
        """Return the checked bytes, which begin with the payload. They stay readable after the item is closed.

        Only a process that may crash calls this, since it does if the file is cut short while it is mapped.
        """
        descriptor = self._file.fileno()
        try:
            is_small = self._end < _LEAST_MAPPED
            flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
            content = (
                os.pread(descriptor, self._end, 0)
                if is_small
                else mmap.mmap(descriptor, self._end, flags, mmap.PROT_READ)
            )
        except ValueError:
            raise DamagedError from None
        self._check(xxh3_128(content))
        return content

    def verify(self) -> None:
        digest = xxh3_128()
        for start in range(0, self._end, _BLOCK):
            digest.update(os.pread(self._file.fileno(), min(_BLOCK, self._end - start), start))
        self._check(digest)

    def _check(self, digest: xxh3_128) -> None:
        if digest.hexdigest().encode() != self._digest:
            raise DamagedError


@contextmanager
def opened(path: Path) -> Iterator[Item]:
    """Open an item, or raise an OSError or a DamagedError. This does not check the checksum."""
    with path.open("rb", buffering=0) as file:
        yield Item(path, file)


def input_file(path: Path) -> InputFile | None:
    """Return what an item of any version was computed from, or None if the item is gone or damaged."""
    with suppress(FileNotFoundError, DamagedError, ValidationError), path.open("rb") as file:
        return InputFile.model_validate_json(_read_trailer(file)[0])
    return None


def _read_trailer(file: BinaryIO) -> tuple[bytes, bytes, bytes]:
    """Return an item's label, checksum and format name."""
    end = file.seek(0, os.SEEK_END) - _FOOTER.size
    if end < 0:
        raise DamagedError
    length, digest, magic = _FOOTER.unpack(os.pread(file.fileno(), _FOOTER.size, end))
    if length > end:
        raise DamagedError
    return os.pread(file.fileno(), length, end - length), digest, magic


def write(path: Path, payload: Sequence[Buffer], label: Label) -> int:
    """Write an item that only this user can read, and return its checksum."""
    text, digest = label.model_dump_json(exclude_defaults=True).encode(), xxh3_128()
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        for part in (*payload, text):
            file.write(part)
            digest.update(part)
        file.write(_FOOTER.pack(len(text), digest.hexdigest().encode(), _MAGIC))
    return digest.intdigest()
