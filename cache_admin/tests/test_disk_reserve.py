"""Tests every store on a real disk of 60 MB, whose last 6 MB are reserved for its user."""

import errno
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import uproot

import hepdeck
from hepdeck_cache import spec
from hepdeck_cache.disk import reserve
from hepdeck_cache.disk.remote_quota import Quota
from hepdeck_cache.disk.reserve import Space
from hepdeck_cache.journal.tier import Journal
from hepdeck_cache.prefetch import blocks
from hepdeck_cache.prefetch.tier import Prefetch
from hepdeck_cache.reuse.items import Label
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.prefetch import PrefetchSettings

MB = 1_000_000
RESERVE = 6 * MB

# The disk shows no size. Its real one is then a quota that only a refused write reveals.
HIDING_THE_SIZE = """
#include <sys/statvfs.h>
int fstatvfs(int file, struct statvfs* disk) { disk->f_blocks = 0; return 0; }
"""
# A kernel without quotactl_fd, where the user has a soft limit of 30,720,000 bytes and owns all that is on the disk.
WITH_A_USER_QUOTA = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/quota.h>
#include <sys/statvfs.h>
long syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number == 443) return errno = ENOSYS, -1;
  return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
int quotactl(int command, const char* device, int id, char* answer) {
  struct statvfs disk;
  if (command != (int)QCMD(Q_GETQUOTA, USRQUOTA) || statvfs(getenv("DISK"), &disk)) return errno = ESRCH, -1;
  *(struct dqblk*)answer = (struct dqblk){
      .dqb_bhardlimit = 50000, .dqb_bsoftlimit = 30000, .dqb_curspace = (disk.f_blocks - disk.f_bfree) * disk.f_frsize};
  return 0;
}
"""


def free(disk):
    return shutil.disk_usage(disk).free


def fill(disk, leaving=0):
    """Write the user's own data."""
    with (disk / "own").open("ab") as own:
        os.posix_fallocate(own.fileno(), own.tell(), free(disk) - leaving)


@pytest.fixture
def cache(small_disk):
    prepared = spec.resolve(str(small_disk / "cache"))
    spec.prepare(prepared)
    return prepared


@pytest.fixture
def preloading(tmp_path, small_disk):
    def variables(source):
        command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "shim.so", "-ldl"]
        subprocess.run(command, input=source, text=True, check=True)
        return {"LD_PRELOAD": str(tmp_path / "shim.so"), "DISK": str(small_disk)}

    return variables


def test_reading_91_mb_leaves_the_last_tenth_and_keeps_the_latest_files(small_disk, reader, serve):
    files = [serve(7 * MB + number) for number in range(13)]
    for file in files:
        reader.origin_bytes_for(file)
        assert free(small_disk) >= RESERVE
    assert [reader.origin_bytes_for(file) for file in files[-5:]] == [0] * 5
    assert reader.counts.cache_faults == 0


@pytest.mark.slow
def test_an_analysis_of_91_mb_with_default_settings_leaves_room_in_a_home_of_60(small_disk, origin, reuse, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(small_disk))
    values = np.random.default_rng(0).integers(0, 1000, 875_000)
    for number in range(13):
        with uproot.recreate(origin.directory / f"small-home-{number}.root", compression=None) as file:
            file.mktree("t", {"x": "int64"}).extend({"x": values + number})
    with hepdeck.start("local") as cluster:
        frame = cluster.RDataFrame("t", [origin.url(f"small-home-{number}.root") for number in range(13)])
        assert frame.Filter("x < 200").Count().GetValue() == sum((values + number < 200).sum() for number in range(13))
        assert cluster.last_run.bytes_from_origin > 91 * MB
    assert RESERVE <= free(small_disk) < 30 * MB


def test_of_a_file_larger_than_the_disk_the_first_part_stays(small_disk, reader, serve):
    fill(small_disk, leaving=12 * MB)
    file = serve(15 * MB)
    reader.origin_bytes_for(file)
    assert free(small_disk) >= RESERVE
    assert reader.origin_bytes_for(file) < 11 * MB


def test_many_processes_together_leave_the_last_tenth(small_disk, start_reader, serve):
    fill(small_disk, leaving=20 * MB)
    readers = [start_reader() for _ in range(4)]
    for turn in range(4):
        asked = [(reader, serve(3 * MB + 4 * turn + number)) for number, reader in enumerate(readers)]
        for reader, file in asked:
            reader.ask("fetch", file.url)
        assert [reader.answer() == file.content for reader, file in asked] == [True] * 4
        assert free(small_disk) >= RESERVE


@pytest.mark.parametrize("occasion", ["a read", "a start"])
def test_a_disk_that_its_user_fills_evicts_the_oldest_files_but_no_pinned_one(
    small_disk, cache, reader, serve, occasion
):
    pinned, *others = files = [serve(4 * MB + number) for number in range(6)]
    Journal(cache.directory).pin(pinned.url)
    for file in files:
        reader.origin_bytes_for(file)
    fill(small_disk)
    if occasion == "a read":
        reader.origin_bytes_for(serve(MB))
    else:
        spec.prepare(cache)
    assert free(small_disk) >= RESERVE
    assert [reader.origin_bytes_for(file) for file in (pinned, others[-1])] == [0, 0]


def test_a_disk_with_only_its_reserve_left_gets_nothing_until_there_is_room(small_disk, cache, reader, serve):
    journal, file = Journal(cache.directory), serve(MB)
    fill(small_disk, leaving=5 * MB)
    before = free(small_disk)
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [MB, MB]
    assert free(small_disk) == before
    with pytest.raises(CacheError, match=r"has 5\.0 MB free, and a cache leaves 7\.5 MB"):
        journal.examine()
    with pytest.raises(CacheError, match="disk or quota is nearly full"):
        journal.pin(file.url)
    (small_disk / "own").unlink()
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [MB, 0]


def test_the_last_tenth_of_a_users_quota_stays_free(small_disk, start_reader, serve, preloading):
    reader = start_reader(variables=preloading(WITH_A_USER_QUOTA))
    for number in range(8):
        reader.origin_bytes_for(file := serve(5 * MB + number))
        assert shutil.disk_usage(small_disk).used <= 0.9 * 30_720_000
    assert reader.origin_bytes_for(file) == 0


def test_a_member_near_their_own_quota_evicts_nothing_from_a_shared_cache(cache, start_reader, serve, preloading):
    Journal(cache.directory, group=str(os.getegid())).prepare()
    other, file = start_reader(), serve(28 * MB)
    other.origin_bytes_for(file)
    member, new = start_reader(variables=preloading(WITH_A_USER_QUOTA)), serve(MB)
    assert [member.origin_bytes_for(each) for each in (new, new, file)] == [MB, MB, 0]


def test_a_quota_that_shows_only_by_refusing_is_given_back_and_left_alone(
    small_disk, cache, start_reader, serve, preloading
):
    fill(small_disk, leaving=20 * MB)
    variables = preloading(HIDING_THE_SIZE)
    first, later = start_reader(variables=variables), start_reader(variables=variables)
    for number in range(7):
        first.origin_bytes_for(serve(3 * MB + number))
    for number in range(10):
        later.origin_bytes_for(file := serve(2 * MB + number))
        assert free(small_disk) >= 14 * MB
    assert later.origin_bytes_for(file) == later.counts.cache_faults == 0
    assert Journal(cache.directory).usage().limit <= 5 * MB
    spec.prepare(spec.Cache(cache.directory, 10 * MB))
    assert Journal(cache.directory).usage().limit == 10 * MB


def keep_result(store, url, size):
    label = Label(address=url, size=9, server=1, stamp=2, file_id=None, parts=1, start=0, stop=5, entries=5)
    store.put("item", [bytes(size)], label, 0)


def keep_block(tier, url, size):
    """Write a block into a staging directory, as ROOT does."""
    with tier.lending(url, size, "state") as staging:
        if staging and staging.admit([(0, size)]):
            Path(staging.directory, blocks.root_name([(0, size)])).write_bytes(bytes(size))


@pytest.fixture(params=["reuse", "prefetch"])
def store(request, small_disk):
    if request.param == "reuse":
        made = ReuseStore(str(small_disk / "reuse"), 5000 * MB)
    else:
        made = Prefetch(PrefetchSettings(directory=str(small_disk / "blocks")))
    made.prepare()
    return made


def keep(store, number):
    (keep_result if store.kind == "reuse" else keep_block)(store, f"root://host:1094//{number}", MB)


def numbers_in(store):
    return sorted(int(file.url.rpartition("/")[2]) for file in store.files())


def test_other_stores_leave_the_last_tenth_and_keep_the_latest_files(small_disk, store):
    for number in range(91):
        keep(store, number)
        assert free(small_disk) >= RESERVE
    assert set(range(60, 91)) <= set(numbers_in(store))


def test_other_stores_evict_from_a_disk_that_its_user_fills(small_disk, store):
    for number in range(20):
        keep(store, number)
    fill(small_disk)
    store.prepare()
    assert free(small_disk) >= RESERVE
    assert 5 < len(numbers_in(store)) < 14


def test_other_stores_give_back_a_quota_that_shows_only_by_refusing(small_disk, store, monkeypatch):
    monkeypatch.setattr(Space, "at", lambda _: Space(size=10**13, free=10**13, reserve=2000 * MB))
    fill(small_disk, leaving=20 * MB)
    for number in range(20):
        with suppress(OSError):
            keep(store, number)
    for number in range(20, 50):
        keep(store, number)
        assert free(small_disk) >= 14 * MB
    assert numbers_in(store)[-1] == 49


def test_a_result_that_cannot_fit_is_refused_and_pushes_nothing_out(small_disk):
    store = ReuseStore(str(small_disk), 5000 * MB)
    store.prepare()
    keep(store, 0)
    fill(small_disk, leaving=8 * MB)
    with pytest.raises(OSError, match="nearly full") as refusal:
        keep_result(store, "root://host:1094//1", 4 * MB)
    assert refusal.value.errno == errno.ENOSPC
    assert (numbers_in(store), store.largest_item // 100_000) == ([0], 15)
    fill(small_disk, leaving=5 * MB)
    with pytest.raises(OSError, match="nearly full"):
        keep_result(store, "root://host:1094//1", 1000)
    assert numbers_in(store) == []


def test_a_journal_that_fills_the_disk_gives_way_to_results(small_disk, reader, serve):
    fill(small_disk, leaving=20 * MB)
    store = ReuseStore(str(small_disk / "reuse"), 5000 * MB)
    store.prepare()
    for number in range(10):
        reader.origin_bytes_for(serve(2 * MB + number))
        keep_result(store, f"root://host:1094//{number}", 300_000)
    assert numbers_in(store) == list(range(10))


@pytest.fixture
def remote_quota(small_disk, monkeypatch):
    """Sets the size of a quota that only the filesystem's command reports, and that covers the whole disk."""

    def set_size(size):
        monkeypatch.setattr(reserve, "quota_at", lambda _: Quota(size, shutil.disk_usage(small_disk).used))
        monkeypatch.setattr(reserve, "_next_quota_query", {})

    return set_size


def test_a_journal_and_results_together_leave_the_last_tenth_of_a_remote_quota(
    small_disk, cache, reader, serve, remote_quota
):
    store = ReuseStore(str(small_disk / "reuse"), 5000 * MB)
    remote_quota(30 * MB)
    spec.prepare(cache)
    store.prepare()
    for number in range(20):
        reader.origin_bytes_for(file := serve(2 * MB + number))
        keep_result(store, f"root://host:1094//{number}", 600_000)
        assert shutil.disk_usage(small_disk).used <= 27 * MB
    assert (reader.origin_bytes_for(file), numbers_in(store)[-5:]) == (0, [15, 16, 17, 18, 19])


def test_a_journal_shrinks_at_a_start_if_a_remote_quota_is_nearly_full(small_disk, cache, reader, serve, remote_quota):
    for number in range(10):
        reader.origin_bytes_for(file := serve(2 * MB + number))
    remote_quota(21 * MB)
    spec.prepare(cache)
    assert shutil.disk_usage(small_disk).used <= 0.9 * 21 * MB
    assert reader.origin_bytes_for(file) == 0


def test_other_stores_shrink_at_a_start_if_a_remote_quota_is_nearly_full(small_disk, store, remote_quota):
    for number in range(20):
        keep(store, number)
    remote_quota(21 * MB)
    store.prepare()
    for number in range(20, 30):
        assert shutil.disk_usage(small_disk).used <= 0.9 * 21 * MB
        keep(store, number)
    assert numbers_in(store)[-5:] == [25, 26, 27, 28, 29]


def test_a_large_disk_keeps_2_gb(tmp_path):
    space = Space.at(tmp_path / "not" / "there")
    assert (space.size, space.reserve) == (shutil.disk_usage(tmp_path).total, min(2000 * MB, space.size // 10))
