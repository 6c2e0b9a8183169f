"""Where generated files are stored. A file appears there whole or not at all."""

import errno
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from hepdeck_model.errors import InputError
from hepdeck_model.home import cache_directory


def dataset_paths(kind: str, files: int, events: int, seed: int, directory: Path | None) -> list[Path]:
    """Everything that decides a file's content is in its path. A changed generator must change its `kind`."""
    if files < 1 or events < 1:
        raise InputError(f"A dataset needs at least one file and one event, not {files} and {events}.")
    folder = Path(directory or cache_directory() / "datasets").absolute() / f"{kind}-{events}-events-seed-{seed}"
    return [folder / f"part-{index:02}.root" for index in range(files)]


def generate_once(path: Path, write: Callable[[Path], object]) -> None:
    """Unless `path` exists, have `write` make it. Other files that `write` puts beside its argument are removed."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if path.exists():
            return
        # The name is fixed, so that what a killed process left is cleared by the next.
        scratch = path.parent / ".unfinished"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            write(scratch / path.name)
            (scratch / path.name).rename(path)
        finally:
            shutil.rmtree(scratch)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError as error:
        # AFS and some FUSE mounts have no hard links between directories.
        if error.errno not in (errno.EXDEV, errno.EPERM, errno.EOPNOTSUPP):
            raise
        shutil.copyfile(source, target)
