"""The directory that ROOT gets as its cache for one loop.

ROOT trusts any file that has a block's name, and names collide. So it gets an empty directory of its own, into which
a block is linked, and checked, just before ROOT asks for it.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from hepdeck_cache.prefetch import blocks
from hepdeck_cache.prefetch.blocks import Layout


class Loan:
    def __init__(self, kept: Path, scratch: Path, make_room: Callable[[int], bool]) -> None:
        """`make_room` returns whether so many more bytes may be written."""
        self._kept = kept
        self._make_room = make_room
        self._path = Path(tempfile.mkdtemp(dir=scratch))
        self._descriptor = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)
        self._asked: set[str] = set()
        self._missed: list[Layout] = []
        self.bytes_lent = 0
        self.faults = 0

    @property
    def directory(self) -> str:
        """By its descriptor, since ROOT would take a ?, # or $ in the path for its own."""
        return f"/proc/self/fd/{self._descriptor}"

    def admit(self, layout: Layout) -> bool:
        """Whether ROOT may now look for this block, and save it if it is not there."""
        name = blocks.root_name(layout)
        if name in self._asked:
            return False
        self._asked.add(name)
        try:
            if self._lend(layout, self._path / name):
                self.bytes_lent += blocks.size_of(layout)
                return True
            # ROOT may not have written the block before this one yet.
            if self._make_room(2 * blocks.size_of(layout)):
                self._missed.append(layout)
                return True
        except OSError:
            pass
        self.faults += 1
        return False

    def _lend(self, layout: Layout, target: Path) -> bool:
        source = self._kept / blocks.own_name(layout)
        target.parent.mkdir(exist_ok=True)
        try:
            target.hardlink_to(source)
        except FileNotFoundError:
            return False
        if blocks.is_sound(target, layout):
            return True
        self.faults += 1
        target.unlink()
        source.unlink(missing_ok=True)
        return False

    def keep_new_blocks(self) -> int:
        """Once ROOT's thread has ended, and only if all its reads succeeded. Gives the bytes kept."""
        kept = 0
        for layout in self._missed:
            block = self._path / blocks.root_name(layout)
            try:
                if blocks.seal(block, layout):
                    block.replace(self._kept / blocks.own_name(layout))
                    kept += blocks.size_of(layout)
                else:
                    self.faults += 1
            except FileNotFoundError:  # ROOT never came to it, or the file has been evicted
                continue
            except OSError:
                self.faults += 1
        return kept

    def close(self) -> None:
        os.close(self._descriptor)
        shutil.rmtree(self._path, ignore_errors=True)
