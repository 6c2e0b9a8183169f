"""One of ROOT's block files, and the seal that we append to it. ROOT reads only as many bytes as it wrote."""

import hashlib
import json
import os
from pathlib import Path

type Layout = list[tuple[int, int]]
"""The start and size of each piece in a block."""

_DIGEST = 32
_LENGTH = 8


def size_of(layout: Layout) -> int:
    return sum(size for _, size in layout)


def root_name(layout: Layout) -> str:
    """Where ROOT looks for the block. It depends neither on the file nor on the sizes, so unlike blocks share it."""
    digest = hashlib.md5("".join(str(start) for start, _ in layout).encode(), usedforsecurity=False).hexdigest()
    return f"{sum(int(digit, 16) for digit in digest) % 16}/{digest}"


def own_name(layout: Layout) -> str:
    return hashlib.sha256(json.dumps(layout).encode()).hexdigest()[:32]


def seal(path: Path, layout: Layout) -> bool:
    """False if ROOT has not written all of it."""
    with path.open("r+b") as file:
        content = file.read()
        if len(content) != size_of(layout):
            return False
        text = json.dumps(layout).encode()
        trailer = text + len(text).to_bytes(_LENGTH, "little")
        file.write(trailer + hashlib.sha256(content + trailer).digest())
    return True


def layout_of(path: Path) -> Layout:
    """Empty if the seal is broken. The content is not checked."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END) - _DIGEST - _LENGTH
        length = int.from_bytes(os.pread(file.fileno(), _LENGTH, max(0, end)), "little")
        text = os.pread(file.fileno(), length, end - length) if length <= end else b""
    if hashlib.sha256(text).hexdigest()[:32] != path.name:
        return []
    return [(start, size) for start, size in json.loads(text)]


def is_sound(path: Path, layout: Layout) -> bool:
    content = memoryview(path.read_bytes())
    return (
        content[size_of(layout) : -_DIGEST - _LENGTH] == json.dumps(layout).encode()
        and hashlib.sha256(content[:-_DIGEST]).digest() == content[-_DIGEST:]
    )
