"""The directory that holds the blocks of one URL."""

import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hepdeck_cache.prefetch import blocks
from hepdeck_cache.tier import Ranges
from hepdeck_model.contents import CachedFile, Verdict


def key_of(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:32]


class BlockDirectory:
    """Holds a folder of blocks for each state of the file, and the files `label` and `hits`.

    `label` names the URL and its latest state, and `hits` has a byte for each hit. Any process may remove any part at
    any time.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def folder_for(self, url: str, size: int, state: str) -> Path:
        """Return the folder for the blocks of the file's current state, and remove the folders of other states."""
        folder = self.path / key_of(state.encode())
        folder.mkdir(parents=True, exist_ok=True)
        label = json.dumps([url, size, folder.name])
        with tempfile.NamedTemporaryFile("w", dir=folder, suffix=".new", delete=False) as draft:
            draft.write(label)
        Path(draft.name).replace(self.path / "label")
        for other in self.path.iterdir():
            if other != folder and other.is_dir():
                shutil.rmtree(other, ignore_errors=True)
        return folder

    def note_hit(self) -> None:
        with (self.path / "hits").open("ab") as hits:
            hits.write(b".")

    def last_use(self) -> float:
        return status.st_mtime if (status := _status(self.path / "label")) else 0.0

    def bytes_used(self) -> int:
        paths = (folder / name for folder, folders, files in self.path.walk() for name in (*folders, *files))
        return sum(status.st_blocks * 512 for status in map(_status, (self.path, *paths)) if status)

    def cached_file(self) -> CachedFile:
        url, size, _ = self._label()
        hits = _status(self.path / "hits")
        return CachedFile(
            url=url or self.path.name,
            size=size,
            bytes_cached=sum(stop - start for start, stop in self.ranges()),
            hits=hits.st_size if hits else 0,
            last_use=self.last_use() or None,
            orphan=not url,
            kind="prefetch",
            key=self.path.name,
        )

    def ranges(self) -> Ranges:
        spans: blocks.BlockLayout = []
        for block in self._blocks():
            with suppress(FileNotFoundError):
                spans += blocks.layout_of(block)
        merged: Ranges = []
        for start, size in sorted(spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], start + size)
            else:
                merged.append((start, start + size))
        return merged

    def verify(self) -> Verdict:
        checked = damaged = 0
        for block in self._blocks():
            with suppress(FileNotFoundError):
                layout = blocks.layout_of(block)
                size = blocks.size_of(layout) if layout else max(1, block.stat().st_size)
                damaged += 0 if layout and blocks.is_intact(block, layout) else size
                checked += size
        problem = f"{damaged:,} bytes are in blocks that fail their checksums." if damaged else None
        url = self._label()[0] or self.path.name
        return Verdict(url=url, bytes_checked=checked, bytes_damaged=damaged, problem=problem)

    def _label(self) -> tuple[str, int | None, str]:
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            match json.loads((self.path / "label").read_bytes()):
                case [str(url), int(size), str(folder)] if folder.isalnum():
                    return url, size, folder
        return "", None, ""

    def _blocks(self) -> list[Path]:
        folder = self._label()[2]
        return [path for path in (self.path / folder).glob("*") if not path.suffix] if folder else []


def _status(path: Path) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.lstat()
    return None
