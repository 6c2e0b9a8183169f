"""The variables of a shared library that this process has loaded, as bytes."""

import ctypes
import struct
from pathlib import Path

import psutil

_SECTIONS = (b".data", b".bss")
_SECTION = struct.Struct("<IIQQQQ")


def variables_of(library: Path) -> bytes:
    """The table of other libraries' functions is left out, since each first call changes it."""
    real, content = str(library.resolve()), library.read_bytes()
    base = min(
        int(each.addr.partition("-")[0], 16)
        for each in psutil.Process().memory_maps(grouped=False)
        if each.path == real
    )
    (table,), (step, count, names_at) = (
        struct.unpack_from("<Q", content, 0x28),
        struct.unpack_from("<HHH", content, 0x3A),
    )
    sections = [_SECTION.unpack_from(content, table + step * number) for number in range(count)]
    names = sections[names_at][4] if sections else 0
    return b"".join(
        ctypes.string_at(base + address, size)
        for name, _, _, address, _, size in sections
        if content[names + name : content.index(0, names + name)] in _SECTIONS
    )
