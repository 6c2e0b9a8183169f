"""Calling the C functions of native/src/upkeep/journal.cpp."""

import ctypes
import json
from typing import Any

from hepdeck_cache import native
from hepdeck_model.errors import CacheError


def call(function: str, *arguments: bytes | int | None) -> Any:
    """None is a number that is not given. Strings in the answer hold a byte in each character: see `raw`."""
    target = getattr(native.journal_library(), f"hepdeck_journal_{function}")
    target.restype = ctypes.c_char_p
    values = [
        given if isinstance(given, bytes) else ctypes.c_int64(-1 if given is None else given) for given in arguments
    ]
    answer = json.loads(target(*values).decode())
    if "error" in answer:
        raise CacheError(readable(raw(answer["error"])))
    return answer["value"]


def raw(answered: str) -> bytes:
    return answered.encode("latin-1")


def readable(text: bytes) -> str:
    r"""Text that any page or terminal can show. A byte that is not UTF-8 is written like \xb5."""
    return text.decode(errors="backslashreplace")
