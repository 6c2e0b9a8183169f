"""Converts URLs to addresses: the names under which caches know their files."""

import os
import re

from hepdeck_cache.calls import as_bytes, call, readable

_DIGEST = re.compile(rb"(?s)([^?]*)(\?[0-9a-f]{32})")
_ESCAPE = re.compile(rb"\\x([89a-f][0-9a-f])")


def address_of(url: str) -> str | None:
    """Return the file's name in a listing, which holds no credentials, or None if such a URL is never cached."""
    address = _address(os.fsencode(url))
    return None if address is None else readable(address)


def meanings(url: str) -> list[bytes]:
    """Return the addresses that `url` may stand for, the likeliest first. It may be listed or as given to ROOT."""
    typed = os.fsencode(url)
    found = []
    for text in (_ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), typed), typed):
        if (shown := _DIGEST.fullmatch(text)) and (plain := _address(shown[1])):
            found.append(plain + shown[2])
        if address := _address(text):
            # A listed path is taken as it stands too, since its symbolic links may have changed.
            found += [address, text]
    return list(dict.fromkeys(found))


def _address(url: bytes) -> bytes | None:
    address = None if b"\0" in url else call("address", url)
    return None if address is None else as_bytes(address)
