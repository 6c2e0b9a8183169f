"""The directory that ROOT gets as its cache for one event loop.

ROOT trusts any file that has a block's name, and names collide. So ROOT gets an empty directory of its own, into which
a block is linked, and checked, just before ROOT asks for it.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from hepdeck_cache.prefetch import blocks
from hepdeck_cache.prefetch.blocks import BlockLayout


class StagingDirectory:
    def __init__(self, kept: Path, scratch: Path, make_room: Callable[[int], bool]) -> None:
        """`kept` is the cache's folder of blocks. `make_room` returns whether so many more bytes may be written."""
        self._kept = kept
        self._make_room = make_room
        self._path = Path(tempfile.mkdtemp(dir=scratch))
        self._descriptor = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)
        self._asked: set[str] = set()
        self._missed: list[BlockLayout] = []
        self.bytes_hit = 0
        self.faults = 0

    @property
    def directory(self) -> str:
        """The path to give to ROOT. It names the descriptor, since ROOT would interpret a ?, # or $ in the path."""
        return f"/proc/self/fd/{self._descriptor}"

    def admit(self, layout: BlockLayout) -> bool:
        """Return whether ROOT may now look for this block, and save it if it is not there."""
        name = blocks.root_name(layout)
        if name in self._asked:
            return False
        self._asked.add(name)
        try:
            if self._link(layout, self._path / name):
                self.bytes_hit += blocks.size_of(layout)
                return True
            # ROOT may not have written the block before this one yet.
            if self._make_room(2 * blocks.size_of(layout)):
                self._missed.append(layout)
                return True
        except OSError:
            pass
        self.faults += 1
        return False

    def _link(self, layout: BlockLayout, target: Path) -> bool:
        source = self._kept / blocks.stored_name(layout)
        target.parent.mkdir(exist_ok=True)
        try:
            target.hardlink_to(source)
        except FileNotFoundError:
            return False
        if blocks.is_intact(target, layout):
            return True
        self.faults += 1
        target.unlink()
        source.unlink(missing_ok=True)
        return False

    def keep_new_blocks(self) -> int:
        """Move the blocks that ROOT has saved into the cache, and return their size.

        Call this once ROOT's thread has ended, and only if all its reads succeeded.
        """
        kept = 0
        for layout in self._missed:
            block = self._path / blocks.root_name(layout)
            try:
                if blocks.append_trailer(block, layout):
                    block.replace(self._kept / blocks.stored_name(layout))
                    kept += blocks.size_of(layout)
                else:
                    self.faults += 1
            except FileNotFoundError:  # ROOT never read the block, or the file has been evicted
                continue
            except OSError:
                self.faults += 1
        return kept

    def close(self) -> None:
        os.close(self._descriptor)
        shutil.rmtree(self._path, ignore_errors=True)
