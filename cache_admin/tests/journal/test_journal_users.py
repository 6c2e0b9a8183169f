"""Processes with the ids of three different users, two of them in one group."""

import os
import pwd
import random
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from hepdeck_cache import spec
from hepdeck_cache.journal.tier import Journal
from hepdeck_model.errors import CacheError
from hepdeck_testbed.services import origin as origins

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("setpriv"), reason="acting as other users takes root and setpriv"
)

GROUP = "61000"
# XRootD's unix protocol needs users with names, and every Linux has these.
ALICE, BOB, EVE = "daemon", "bin", "nobody"


@pytest.fixture
def place():
    """A directory that every user can reach and write to, unlike pytest's."""
    with tempfile.TemporaryDirectory(prefix="hepdeck-users-", dir="/tmp") as directory:
        Path(directory).chmod(0o1777)
        yield Path(directory)


@pytest.fixture
def directory(place):
    return place / "above" / "cache"


@pytest.fixture
def log_in(start_reader, place, directory):
    """Starts a reader whose `cache=` is the plain directory. Each user has a primary group of their own."""

    def start(name, umask="077"):
        uid = pwd.getpwnam(name).pw_uid
        prefix = [
            *("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups" if name == EVE else f"--groups={GROUP}"),
            *("--inh-caps=-all,+dac_override", "--ambient-caps=+dac_override", "--securebits=+no_setuid_fixup"),
            *(sys.executable, "-B", Path(__file__).with_name("member_process.py"), umask),
        ]
        return start_reader(spec.resolve(str(directory)), place / f"counters-{name}", prefix=prefix)

    return start


def test_members_share_everything_and_an_outsider_gets_nothing(log_in, directory, serve):
    alice, bob, eve = log_in(ALICE), log_in(BOB, umask="000"), log_in(EVE)
    alice.journal(directory, "prepare", group=GROUP, limit=1_000_000)
    bob.journal(directory, "prepare")
    first, second = serve(200_000), serve(200_001)

    # Each member caches a little, and the second to close merges the two segments.
    for member, start in [(alice, 0), (bob, 1000)]:
        member.open_file(first.url)
        member.read(start, 1000)
        member.close()
    [merged] = directory.glob("*/*.segment")
    assert merged.owner() == BOB
    assert [bob.origin_bytes_for(second), alice.origin_bytes_for(second)] == [200_001, 0]
    assert [alice.origin_bytes_for(first), bob.origin_bytes_for(first)] == [198_000, 0]
    bob.journal(directory, "pin", first.url)
    listed = alice.journal(directory, "file", first.url)
    assert (listed.hits, listed.pinned) == (2, True)
    assert {
        (stat.S_IMODE(found.st_mode), str(found.st_gid)) for found in map(Path.stat, [directory, *directory.rglob("*")])
    } == {(0o2770, GROUP), (0o660, GROUP)}

    segment = next((directory / listed.key).glob("*.segment"))
    assert first.content[5000:6000] in b"".join(map(bob.raw_bytes, segment.parent.glob("*.segment")))
    with pytest.raises(PermissionError):
        eve.raw_bytes(segment)
    for request in [("prepare",), ("files",), ("usage",), ("file", first.url), ("evict", listed), ("pin", second.url)]:
        with pytest.raises(CacheError, match="group that you are not in"):
            eve.journal(directory, *request)
    assert eve.origin_bytes_for(first) == 200_000

    # Bob's mere read of Alice's entry is a use.
    os.utime(segment.parent, (0, 0))
    bob.open_file(first.url)
    bob.close()
    assert bob.journal(directory, "file", first.url).last_use > 0
    # Alice's reads push out Bob's file, and spare his pin.
    for number in range(4):
        alice.origin_bytes_for(serve(200_002 + number))
    assert bob.journal(directory, "file", second.url) is None
    assert alice.origin_bytes_for(first) == 0
    alice.journal(directory, "unpin", first.url)
    for file in bob.journal(directory, "files"):
        bob.journal(directory, "evict", file)
    assert [path.name for path in directory.iterdir()] == ["hepdeck-journal"]
    assert alice.counts.cache_faults == bob.counts.cache_faults == 0


def test_a_member_who_died_while_creating_something_blocks_nobody(log_in, directory, serve):
    file = serve(1000)
    Journal(directory, group=GROUP).prepare()
    Journal(directory).pin(file.url)
    control, entry = directory / "hepdeck-journal", directory / Journal(directory).file(file.url).key
    (entry / "pin").unlink()
    control.write_bytes(b"")
    control.chmod(0o600)
    entry.chmod(0o700)
    bob = log_in(BOB)
    assert [bob.origin_bytes_for(file) for _ in range(2)] == [1000, 0]
    assert stat.S_IMODE(control.stat().st_mode) == 0o660


def test_a_cache_out_of_reach_stops_no_run_and_cannot_be_listed(log_in, directory, serve):
    directory.parent.mkdir(0o700)
    bob = log_in(BOB)
    bob.journal(directory, "prepare")
    assert bob.origin_bytes_for(serve(1000)) == 1000
    with pytest.raises(CacheError, match="not open to you"):
        bob.journal(directory, "files")


def test_an_outsider_cannot_make_a_cache_for_the_group(log_in, place):
    with pytest.raises(CacheError, match="takes a member of the group"):
        log_in(EVE).journal(place / "new", "prepare", group=GROUP)
    assert not (place / "new").exists()


def test_a_member_whom_the_origin_refuses_gets_no_cached_byte(log_in, directory, tmp_path):
    content = random.Random(1).randbytes(50_000)
    Journal(directory, group=GROUP).prepare()
    with origins.Origin(tmp_path / "served", rights=f"u {ALICE} / rl\nu {BOB} /open rl\n") as origin:
        alice, bob = log_in(ALICE), log_in(BOB)
        for name in ("blinded", "open"):
            (origin.directory / name).write_bytes(content)
            assert alice.fetch(origin.url(name)) == content
        assert bob.journal(directory, "file", origin.url("blinded")).bytes_cached == 50_000
        with pytest.raises(OSError, match="permission denied"):
            bob.fetch(origin.url("blinded"))
        assert bob.counts.bytes_from_cache == 0
        assert bob.fetch(origin.url("open")) == content
        assert bob.counts.bytes_from_cache == 50_000
