"""Finds the user's own headers, and puts their text in the place of each #include."""

import hashlib
import os
import re
import sys
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from hepdeck_engine.kernel.declarations.tokens import tokens_of
from hepdeck_model.errors import InputError

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)')
_ONCE = re.compile(r"(?m)^[ \t]*#\s*pragma\s+once\b")
_GUARD = re.compile(r"#\s*(?:ifndef\s+|if\s*!\s*defined\W*)(\w+)\W*?\n\s*#\s*define\s+\1\b")
_INSTALLED = frozenset(["site-packages", "dist-packages", "cvmfs"])
_SYSTEM = ("/usr/include", "/usr/lib", "/usr/lib64", "/usr/local", "/lib", "/lib64")


@cache
def is_installed(path: Path) -> bool:
    """Whether a header or a library is part of the software that workers have too."""
    path = Path(os.path.normpath(path))  # in Jupyter, ROOT loads bin/../lib/libRint.so
    prefixes = [
        Path(prefix, folder) for prefix in (sys.prefix, sys.base_prefix) for folder in ("include", "lib", "etc")
    ]
    return not _INSTALLED.isdisjoint(path.parts) or any(map(path.is_relative_to, (*prefixes, *map(Path, _SYSTEM))))


class Inliner:
    def __init__(self, folders: Sequence[Path], left: Collection[Path] = ()) -> None:
        """Headers are looked for in `folders`. Those in `left` are not inlined, but included by their base names."""
        self._folders = folders
        self._left = left
        self.guarded: set[Path] = set()
        self.files: dict[Path, bytes] = {}
        """The content of each header that has been inlined."""

    def inlined(self, text: str, within: tuple[Path, ...] = ()) -> str:
        """`within` are the files that lead to the text, the last of which holds it."""
        if "include" not in text:
            return text
        parts, done = [], 0
        for token in tokens_of(text):
            if token.kind == "directive" and (named := _INCLUDE.match(token.text)):
                beside = [within[-1].parent] if within and named[1] else []
                found = (folder / (named[1] or named[2]) for folder in (*beside, *self._folders))
                if (path := next(filter(Path.is_file, found), None)) and not is_installed(path):
                    parts += [text[done : token.start], self._text_of(path.resolve(), within)]
                    done = token.stop
        return "".join([*parts, text[done:]])

    def _text_of(self, path: Path, within: tuple[Path, ...]) -> str:
        if path in self._left:
            return f'#include "{path.name}"'
        if path in within or path in self.guarded:
            return ""
        try:
            self.files[path] = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read the header {path}: {error.strerror}.") from None
        text = decoded(self.files[path])
        if _ONCE.search(text):
            guard = f"HEPDECK_ONCE_{hashlib.sha256(path.name.encode() + self.files[path]).hexdigest()[:16]}"
            text = f"#ifndef {guard}\n#define {guard}\n{_ONCE.sub('', text)}\n#endif"
        if _GUARD.search(text):
            self.guarded.add(path)
        return self.inlined(text, (*within, path))


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")
