"""ROOT's block files, and the trailer with layout and checksum that hepdeck appends. ROOT never reads the trailer."""

import hashlib
import json
import os
from pathlib import Path

type BlockLayout = list[tuple[int, int]]
"""The start and size of each byte range in a block."""

_DIGEST = 32
_LENGTH = 8


def size_of(layout: BlockLayout) -> int:
    return sum(size for _, size in layout)


def root_name(layout: BlockLayout) -> str:
    """Return the path at which ROOT looks for a block. It ignores the file and the sizes, so blocks can collide."""
    digest = hashlib.md5("".join(str(start) for start, _ in layout).encode(), usedforsecurity=False).hexdigest()
    return f"{sum(int(digit, 16) for digit in digest) % 16}/{digest}"


def stored_name(layout: BlockLayout) -> str:
    return hashlib.sha256(json.dumps(layout).encode()).hexdigest()[:32]


def append_trailer(path: Path, layout: BlockLayout) -> bool:
    """Append the trailer to a block. Return False if ROOT has not written the whole block."""
    with path.open("r+b") as file:
        content = file.read()
        if len(content) != size_of(layout):
            return False
        text = json.dumps(layout).encode()
        trailer = text + len(text).to_bytes(_LENGTH, "little")
        file.write(trailer + hashlib.sha256(content + trailer).digest())
    return True


def layout_of(path: Path) -> BlockLayout:
    """Return the layout in a block's trailer, or [] if the trailer is damaged. The content is not checked."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END) - _DIGEST - _LENGTH
        length = int.from_bytes(os.pread(file.fileno(), _LENGTH, max(0, end)), "little")
        text = os.pread(file.fileno(), length, end - length) if length <= end else b""
    if hashlib.sha256(text).hexdigest()[:32] != path.name:
        return []
    return [(start, size) for start, size in json.loads(text)]


def is_intact(path: Path, layout: BlockLayout) -> bool:
    content = memoryview(path.read_bytes())
    return (
        content[size_of(layout) : -_DIGEST - _LENGTH] == json.dumps(layout).encode()
        and hashlib.sha256(content[:-_DIGEST]).digest() == content[-_DIGEST:]
    )
