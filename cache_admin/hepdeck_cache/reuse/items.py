"""One stored skim or bundle of results: a payload, then its label, a checksum and the format's name.

The payload comes first so that ROOT can open a skim in place.
"""

import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import Field, ValidationError

from hepdeck_model.shape import Shape

FORMAT = "hepdeck-reuse-2"
_MAGIC = f"{FORMAT}\n".encode()
_FOOTER = struct.Struct(f"<Q32s{len(_MAGIC)}s")
_BLOCK = 1 << 20


class InputFile(Shape):
    """The part of a label that every version of the format has."""

    address: str
    size: int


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
    kept: int = 0
    """The number of entries in a skim."""
    columns: frozenset[str] = frozenset()
    """The columns in a skim."""
    left_out: frozenset[str] = frozenset()
    """The input file's columns that are not in the skim."""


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

    @property
    def open_path(self) -> str:
        """A path that names the open file, even if `path` is removed or replaced."""
        return f"/proc/self/fd/{self._file.fileno()}"

    def read(self, start: int, stop: int) -> bytes:
        self._file.seek(start)
        return self._file.read(stop - start)

    def verify(self) -> None:
        digest = hashlib.sha256()
        for start in range(0, self._end, _BLOCK):
            digest.update(self.read(start, min(start + _BLOCK, self._end)))
        if digest.digest() != self._digest:
            raise DamagedError


@contextmanager
def opened(path: Path) -> Iterator[Item]:
    """Open an item, or raise an OSError or a DamagedError. Only `Item.verify` checks the checksum."""
    with path.open("rb") as file:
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


def append_trailer(draft: Path, label: Label) -> bytes:
    """Make an item of a file that holds a payload, and return the item's checksum."""
    text = label.model_dump_json(exclude_defaults=True).encode()
    with draft.open("a+b") as file:
        file.write(text)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").digest()
        file.write(_FOOTER.pack(len(text), digest, _MAGIC))
    draft.chmod(0o600)
    return digest
