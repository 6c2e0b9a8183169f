"""The store as hepdeck 0.1.0 wrote it. Its results may be wrong, so its items are only listed and removed."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

FORMAT = "hepdeck-reuse-1"
_KEY = "[0-9a-f]{32}"
_ITEM_NAME = re.compile(rf"{_KEY}-(results|skim-{_KEY})-{_KEY}")
_DRAFT_NAME = re.compile(rf"{_KEY}\.root")


class Version1Store:
    """A file counts as an item only if it has an item's name and place, in a folder that only this user can write."""

    def __init__(self, directory: Path) -> None:
        self._top = directory / FORMAT

    def keys(self) -> list[str]:
        """Return the keys of the input files that have a folder."""
        folders = self._top.glob("[0-9a-f][0-9a-f]/*") if self._is_own(self._top) else ()
        return [folder.name for folder in folders if re.fullmatch(_KEY, folder.name)]

    def items(self, key: str) -> list[Path]:
        return self._own_files(self._top / key[:2] / key, _ITEM_NAME)

    def evict(self, key: str) -> None:
        self._empty(self._top / key[:2] / key, _ITEM_NAME)

    def remove(self) -> None:
        """Remove every item and draft, and the folders that this leaves empty."""
        for key in self.keys():
            self.evict(key)
        self._empty(self._top / "drafts", _DRAFT_NAME)
        if self._is_own(self._top):
            for folder in (*self._top.glob("[0-9a-f][0-9a-f]"), self._top):
                with suppress(OSError):
                    folder.rmdir()

    def _empty(self, folder: Path, name: re.Pattern[str]) -> None:
        for path in self._own_files(folder, name):
            path.unlink(missing_ok=True)
        if self._is_own(folder):
            with suppress(OSError):
                folder.rmdir()

    def _own_files(self, folder: Path, name: re.Pattern[str]) -> list[Path]:
        with suppress(FileNotFoundError):
            if self._is_own(folder):
                with os.scandir(folder) as entries:
                    files = [Path(entry) for entry in entries if entry.is_file(follow_symlinks=False)]
                return [path for path in files if name.fullmatch(path.name)]
        return []

    def _is_own(self, folder: Path) -> bool:
        """Return whether the store is private to this user, and no link leads from it to `folder`."""
        try:
            status = folder.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
            return False
        return not status.st_mode & 0o077 if folder == self._top else self._is_own(folder.parent)
