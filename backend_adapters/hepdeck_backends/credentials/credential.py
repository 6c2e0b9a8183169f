"""A credential's content, source and expiry, and how to read one from a file."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

type Kind = Literal["x509", "kerberos", "token", "s3"]

_MAX_SIZE = 1_000_000


@dataclass(frozen=True)
class Credential:
    place: str
    content: bytes = field(default=b"", repr=False)
    expires: float | None = None
    problem: str | None = None
    """Why the credential is unusable. It then has no content."""


class UnusableError(Exception):
    """A credential is unusable. The message continues a sentence that starts with its place, and quotes no content."""


def parsed(place: str, content: bytes, expiry: Callable[[bytes], float | None]) -> Credential:
    try:
        return Credential(place, content, expiry(content))
    except UnusableError as error:
        return Credential(place, problem=f"{place} {error}.")


def from_file(path: Path, expiry: Callable[[bytes], float | None], *, is_default: bool) -> Credential | None:
    """Read a credential from a file. Return None if the file is missing or blank."""
    try:
        content = _read(path, is_default=is_default)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return Credential(str(path), problem=f"{path} cannot be read: {error.strerror}.")
    except UnusableError as error:
        return Credential(str(path), problem=f"{path} {error}.")
    return parsed(str(path), content, expiry) if content.strip() else None


def _read(path: Path, *, is_default: bool) -> bytes:
    # Anyone can put a file, a link or a pipe at a default place in /tmp.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if is_default and {status.st_uid, path.lstat().st_uid} != {os.geteuid()}:
            raise UnusableError("belongs to another user")
        if not stat.S_ISREG(status.st_mode):
            raise UnusableError("is not a regular file")
        if status.st_size > _MAX_SIZE:
            raise UnusableError("is too large to be a credential")
        return file.read()
