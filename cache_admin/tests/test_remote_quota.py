"""The NFS samples are the answers of quota-tools to a real rpc.rquotad. The others follow published ones."""

import os
from types import SimpleNamespace

import psutil
import pytest

from hepdeck_cache.disk.remote_quota import Quota, quota_at

NFS = """Disk quotas for user me (uid 1000):
     Filesystem  blocks   quota   limit   grace   files   quota   limit   grace
   127.0.0.1:/e   {}               2       0       0
"""
AFS = "Volume Name                    Quota       Used %Used   Partition\n{}\n"
COMMANDS = {
    "nfs4": "quota --verbose --no-wrap --filesystem-list {mount}",
    "lustre": f"lfs quota -q -u {os.geteuid()} {{mount}}",
    "afs": "fs listquota -path {mount}/cache",
}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Returns the quota on a mocked filesystem, whose command prints `answer` if it gets the right arguments."""

    def quota(kind, answer=None):
        mount = tmp_path / "home"
        mounts = [("/", "ext4"), (str(mount), "autofs"), (str(mount), kind), (f"{mount}/cache2", "ext4")]
        listing = [SimpleNamespace(mountpoint=place, fstype=fstype) for place, fstype in mounts]
        monkeypatch.setattr(psutil, "disk_partitions", lambda **_: listing)
        monkeypatch.setenv("PATH", str(tmp_path))
        if answer is not None:
            program, _, arguments = COMMANDS[kind].format(mount=mount).partition(" ")
            (tmp_path / program).write_text(f"#!/bin/sh\n[ \"$*\" = '{arguments}' ] && printf %s '{answer}'\nexit 1")
            (tmp_path / program).chmod(0o700)
        (tmp_path / "link").symlink_to(mount)
        return quota_at(tmp_path / "link" / "cache")

    return quota


@pytest.mark.parametrize(
    ("kind", "answer", "size", "used"),
    [
        ("nfs4", NFS.format(" 9766   50000   60000"), 50_000, 9766),
        ("nfs4", NFS.format("59999*  50000   60000   7days"), 50_000, 59_999),
        ("lustre", "  /lustre/a/long/name\n   1234       0    2000       -      10     100     200   -\n", 2000, 1234),
        ("lustre", "  /lustre  [1234]    1500    2000       -    [10]     100     200       -\n", 1500, 1234),
        ("afs", AFS.format("user.me                     10485760    6608517   63%         20%"), 10_485_760, 6_608_517),
        (
            "afs",
            AFS.format("2016.me                        10000       9500   95%<<       92%<<  <<WARNING"),
            10_000,
            9500,
        ),
    ],
    ids=["NFS", "NFS, over it", "Lustre, a hard limit", "Lustre, an estimate", "AFS", "AFS, nearly full"],
)
def test_the_filesystems_own_command_tells_the_quota(ask, kind, answer, size, used):
    assert ask(kind, answer) == Quota(size * 1024, used * 1024)


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("nfs4", NFS.format("59999       0       0")),
        ("nfs4", ""),
        ("nfs4", None),
        ("afs", AFS.format("root.cell                   no limit        712    0%         20%")),
        ("xfs", None),
    ],
    ids=["no limit", "no answer", "no command", "no limit on AFS", "a local disk"],
)
def test_without_a_limit_there_is_no_quota(ask, kind, answer):
    assert ask(kind, answer) is None
