"""Tells whether this process has changed the variables of a shared library since it loaded it."""

import ctypes
import re
from pathlib import Path

import numpy as np
import psutil
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

_VARIABLES = (".data", ".bss")
"""The table of other libraries' functions is left out, since each first call changes it."""
_OF_A_DICTIONARY = re.compile(r"GenerateInitInstance|fgIsA|TriggerDictionaryInit|CheckTObjectHashConsistency|_R__")
"""These change as ROOT looks up a library's classes."""


class LibraryMemory:
    def __init__(self, library: Path) -> None:
        self._path = real = library.resolve()
        self._stamp = self._stamp_now()
        regions = psutil.Process().memory_maps(grouped=False)
        self._base = min(int(each.addr.partition("-")[0], 16) for each in regions if each.path == str(real))
        with real.open("rb") as file:
            sections = {each.name: each for each in ELFFile(file).iter_sections()}
            self._strings = bytes(sections[".dynstr"].data())
        spans = ((each["sh_addr"], each["sh_size"]) for name, each in sections.items() if name in _VARIABLES)
        self._as_loaded = {address: self._read(address, size) for address, size in spans}

    def has_name(self, name: str) -> bool:
        """Whether a symbol of the library is this C function, or has this identifier in its mangled name."""
        return f"{len(name)}{name}".encode() in self._strings or f"\0{name}\0".encode() in self._strings

    def is_rebuilt(self) -> bool:
        return self._stamp_now() != self._stamp

    def changed(self) -> bool:
        addresses = [
            start + np.flatnonzero(self._read(start, len(old)) != old) for start, old in self._as_loaded.items()
        ]
        if not any(map(len, addresses)):
            return False
        if b"TriggerDictionaryInit" not in self._strings:
            return True
        with self._path.open("rb") as file:
            tables = [each for each in ELFFile(file).iter_sections() if isinstance(each, SymbolTableSection)]
            spans = [
                (symbol["st_value"], symbol["st_value"] + symbol["st_size"])
                for table in tables
                for symbol in table.iter_symbols()
                if symbol["st_info"]["type"] == "STT_OBJECT" and not _OF_A_DICTIONARY.search(symbol.name)
            ]
        return any(np.diff(np.searchsorted(each, spans)).any() for each in addresses) if spans else False

    def _read(self, address: int, size: int) -> np.ndarray:
        return np.frombuffer(ctypes.string_at(self._base + address, size), np.uint8)

    def _stamp_now(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns
