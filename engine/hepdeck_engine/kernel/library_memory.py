"""Tells whether this process has changed the variables of a shared library since it loaded it.

As a program, it loads the libraries that it is given, and writes the variables of the last to its standard output.
"""

import ctypes
import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

_VARIABLES = (".data", ".bss")
"""The table of other libraries' functions is left out, since each first call changes it."""
_OF_A_DICTIONARY = re.compile(r"GenerateInitInstance|fgIsA|TriggerDictionaryInit|CheckTObjectHashConsistency|_R__")
"""These change as ROOT looks up a library's classes."""
_WORD = 8
_A_POINTER = np.uint64(0x7070_7070_7070_7070)
_LOADING_SECONDS = 120


class LibraryMemory:
    def __init__(self, library: Path) -> None:
        self._path = real = library.resolve()
        self._stamp = self._stamp_now()
        regions = psutil.Process().memory_maps(grouped=False)
        base = min(int(each.addr.partition("-")[0], 16) for each in regions if each.path == str(real))
        with real.open("rb") as file:
            sections = {each.name: each for each in ELFFile(file).iter_sections()}
            self._strings = bytes(sections[".dynstr"].data())
        spans = [(each["sh_addr"], each["sh_size"]) for name, each in sections.items() if name in _VARIABLES]
        words = [np.arange(start - start % _WORD, start + size, _WORD) for start, size in spans]
        self._offsets = np.concatenate([np.zeros(0, int), *words])
        self._spans = [(base + int(each[0]), len(each) * _WORD) for each in words if len(each)]
        self._is_stripped = ".symtab" not in sections
        self._expected = self.now()
        self.why_unknown: str | None = None
        """Why the library's first state could not be found, if it could not."""

    def now(self) -> np.ndarray:
        return np.frombuffer(b"".join(ctypes.string_at(*span) for span in self._spans), np.uint64).copy()

    def compare_with_new_process(self, loaded_before: Sequence[Path]) -> None:
        """Take the library's first state from another process, since it was not seen as this one loaded it.

        Addresses differ among processes, so a pointer counts as changed only if it is null in one of them.
        """
        command = [sys.executable, "-P", "-m", __name__, *map(str, loaded_before), str(self._path)]
        try:
            written = subprocess.run(command, capture_output=True, check=True, timeout=_LOADING_SECONDS).stdout
        except (OSError, subprocess.SubprocessError) as error:
            printed = (getattr(error, "stderr", None) or b"").decode(errors="replace").splitlines()
            self.why_unknown = printed[-1] if printed else str(error)
            return
        ours, theirs = self.now(), np.frombuffer(written, np.uint64)
        self._expected = np.where(_without_addresses(ours) == theirs, ours, theirs)

    def expect_changes_since(self, before: np.ndarray) -> None:
        now = self.now().view(np.uint8)
        self._expected = np.where(now != before.view(np.uint8), now, self._expected.view(np.uint8)).view(np.uint64)

    def has_name(self, name: str) -> bool:
        """Whether a symbol of the library is this C function, or has this identifier in its mangled name."""
        return f"{len(name)}{name}".encode() in self._strings or f"\0{name}\0".encode() in self._strings

    def is_rebuilt(self) -> bool:
        return self._stamp_now() != self._stamp

    def changed(self, class_addresses: Callable[[], Collection[int]]) -> bool:
        """`class_addresses` returns those of all TClass objects, to which a dictionary comes to point."""
        now = self.now()
        changed = now != self._expected
        if changed.any() and b"TriggerDictionaryInit" in self._strings:
            changed &= ~self._is_of_dictionary
            if self._is_stripped:
                changed &= ~np.isin(now, np.fromiter(class_addresses(), np.uint64))
        return bool(changed.any())

    @cached_property
    def _is_of_dictionary(self) -> np.ndarray:
        """For each word, whether only the dictionary's variables lie in it."""
        theirs, users = np.zeros((2, len(self._offsets)), bool)
        with self._path.open("rb") as file:
            tables = [each for each in ELFFile(file).iter_sections() if isinstance(each, SymbolTableSection)]
            for symbol in (each for table in tables for each in table.iter_symbols()):
                if symbol["st_info"]["type"] == "STT_OBJECT":
                    start, size = symbol["st_value"], symbol["st_size"]
                    words = slice(*np.searchsorted(self._offsets, [start - start % _WORD, start + size]))
                    (theirs if _OF_A_DICTIONARY.search(symbol.name) else users)[words] = True
        return theirs & ~users

    def _stamp_now(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns


def _without_addresses(words: np.ndarray) -> np.ndarray:
    regions = psutil.Process().memory_maps(grouped=False)
    edges = np.array([int(edge, 16) for each in regions for edge in each.addr.split("-")], np.uint64)
    return np.where(np.searchsorted(edges, words, side="right") % 2 == 1, _A_POINTER, words)


def _main() -> None:
    output = os.dup(1)
    os.dup2(2, 1)  # for what the libraries print
    for path in sys.argv[1:]:
        ctypes.CDLL(path, os.RTLD_LAZY | os.RTLD_GLOBAL)
    with os.fdopen(output, "wb") as file:
        file.write(_without_addresses(LibraryMemory(Path(sys.argv[-1])).now()).tobytes())
    os._exit(0)


if __name__ == "__main__":
    _main()
