"""Quotas on NFS, AFS and Lustre. The kernel does not show them, so each filesystem's own command is asked."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

_TIMEOUT_SECONDS = 3
_KIB = 1024
# A row has the used size, then the soft and hard limits, where 0 is none. A star marks excess, brackets an estimate.
_USED_AND_LIMITS = re.compile(r"\s\[?(?P<used>\d+)[]*]*\s+(?P<soft>\d+)\s+(?P<hard>\d+)\s")
_LIMIT_AND_USED = re.compile(r"\s(?P<soft>(?P<hard>\d+))\s+(?P<used>\d+)\s+\d+%")


@dataclass(frozen=True)
class Quota:
    """A quota's limit and usage, in bytes."""

    size: int
    used: int


def quota_at(directory: Path) -> Quota | None:
    """Return the user's quota on the filesystem of a directory, or None if no command reports one."""
    directory = Path(os.path.realpath(directory))
    mounts = [each for each in psutil.disk_partitions(all=True) if directory.is_relative_to(each.mountpoint)]
    # Of two mounts at one place, such as autofs and NFS, the later one counts.
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    if mount is None:
        return None
    match mount.fstype:
        case "nfs" | "nfs4":
            return _query(["quota", "--verbose", "--no-wrap", "--filesystem-list", mount.mountpoint], _USED_AND_LIMITS)
        case "lustre":
            return _query(["lfs", "quota", "-q", "-u", str(os.geteuid()), mount.mountpoint], _USED_AND_LIMITS)
        case "afs":
            return _query(["fs", "listquota", "-path", str(directory)], _LIMIT_AND_USED)
    return None


def _query(command: list[str], row: re.Pattern[str]) -> Quota | None:
    try:
        # `quota` exits with 1 for a user who is over the quota.
        done = subprocess.run(
            command,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = row.search(done.stdout)
    # Past the soft limit, writes fail once a grace period is over.
    size = found and (int(found["soft"]) or int(found["hard"]))
    return Quota(size=size * _KIB, used=int(found["used"]) * _KIB) if found and size else None
