"""Seals an item with a key that only those can make whom the origin lets read the item's file and its friends."""

import hashlib
import os
import struct
from collections.abc import Buffer, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import ValidationError
from xxhash import xxh3_64_digest

from hepdeck_cache.file_state import FileState
from hepdeck_cache.reuse.items import DamagedError, Label

FORMAT = "hepdeck-columns-1"
_NONCE, _CHECKSUM = 12, 8
_LENGTH = struct.Struct("<Q")


def sealed(states: Sequence[FileState], name: str, payload: Sequence[Buffer], label: Label) -> bytes:
    text, nonce = label.model_dump_json(exclude_defaults=True).encode(), os.urandom(_NONCE)
    body = nonce + _cipher(states).encrypt(nonce, b"".join([*payload, text, _LENGTH.pack(len(text))]), name.encode())
    return body + xxh3_64_digest(body)


def opened(states: Sequence[FileState], name: str, content: bytes) -> tuple[Label, memoryview]:
    """Return an item's label and payload, or raise a DamagedError."""
    body = memoryview(content)[:-_CHECKSUM]
    try:
        plain = memoryview(_cipher(states).decrypt(bytes(body[:_NONCE]), body[_NONCE:], name.encode()))
        end = len(plain) - _LENGTH.size
        start = end - _LENGTH.unpack_from(plain, end)[0]
        return Label.model_validate_json(bytes(plain[start:end])), plain[:start]
    except (InvalidTag, ValueError, ValidationError, struct.error):
        raise DamagedError from None


def is_intact(content: bytes) -> bool:
    """Check an item without its key."""
    return xxh3_64_digest(memoryview(content)[:-_CHECKSUM]) == content[-_CHECKSUM:]


def _cipher(states: Sequence[FileState]) -> AESGCM:
    known = b"".join(f" {each.fingerprint} ".encode() + each.head for each in states)
    return AESGCM(hashlib.sha256(FORMAT.encode() + known).digest())
