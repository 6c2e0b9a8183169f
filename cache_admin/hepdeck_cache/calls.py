"""Calls the native library's C functions for the maintenance of a journal."""

import ctypes
import json
from typing import Any

from hepdeck_cache import native
from hepdeck_model.errors import CacheError


def call(function: str, *arguments: bytes | int | None) -> Any:
    """Call `hepdeck_journal_<function>` and return its value, or raise its error as a CacheError.

    None stands for a number that is not given. Strings in the value hold one byte in each character: see `as_bytes`.
    """
    target = getattr(native.journal_library(), f"hepdeck_journal_{function}")
    target.restype = ctypes.c_char_p
    values = [
        given if isinstance(given, bytes) else ctypes.c_int64(-1 if given is None else given) for given in arguments
    ]
    answer = json.loads(target(*values).decode())
    if "error" in answer:
        raise CacheError(readable(as_bytes(answer["error"])))
    return answer["value"]


def as_bytes(text: str) -> bytes:
    """Return the bytes that a string from the native library stands for."""
    return text.encode("latin-1")


def readable(text: bytes) -> str:
    r"""Decode bytes for a page or a terminal. A byte that is not UTF-8 is written like \xb5."""
    return text.decode(errors="backslashreplace")
