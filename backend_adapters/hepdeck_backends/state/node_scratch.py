"""Finds the user's private folder on this host's own disk, which outlives a job. `bootstrap.sh` has the same rule."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_DISKS = frozenset(["btrfs", "ext3", "ext4", "f2fs", "overlay", "xfs", "zfs"])


def find(candidates: Sequence[str]) -> Path | None:
    """Return the folder in the first of `candidates` that can hold it, and make it if need be."""
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    for candidate in map(Path, candidates):
        with suppress(OSError):
            real = candidate.resolve()
            kind = next((kinds[place] for place in (real, *real.parents) if place in kinds), None)
            if kind in _OWN_DISKS and not _is_in_sandbox(candidate):
                folder = candidate / f"hepdeck-{os.geteuid()}"
                folder.mkdir(mode=0o700, exist_ok=True)
                status = folder.lstat()
                if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077:
                    return folder
    return None


def _is_in_sandbox(folder: Path) -> bool:
    """Return whether the folder ends with the job: HTCondor mounts parts of a job's sandbox on /tmp and /var/tmp."""
    sandbox = os.environ.get("_CONDOR_SCRATCH_DIR")
    inside = Path(f"{sandbox}{folder}")
    return bool(sandbox) and inside.exists() and inside.samefile(folder)
