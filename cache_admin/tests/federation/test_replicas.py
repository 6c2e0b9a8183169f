"""One cache entry for all copies of a file, behind a real redirector."""

import os
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hepdeck_cache import spec
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow


def at(url, content):
    return SimpleNamespace(url=url, content=content)


@pytest.fixture(params=["journal", "bucket"])
def cache(request, hosts, tmp_path, monkeypatch):
    with ExitStack() as stack:
        location = str(tmp_path / "cache")
        if request.param == "bucket":
            minio = stack.enter_context(Minio(tmp_path / "minio"))
            for name, value in minio.environment.items():
                monkeypatch.setenv(name, value)
            location = minio.make_bucket()
        spec.prepare(resolved := spec.resolve(location))
        yield resolved


def test_every_way_to_a_file_shares_one_entry(federation, file, reader, start_reader, cache, tmp_path):
    (tier,) = cache.tiers
    assert reader.origin_bytes_for(file) == len(file.content)
    others = [federation.url(file.name, host) for host in ("head", "alias", "a", "b")]
    assert [reader.origin_bytes_for(at(url, file.content)) for url in others] == [0] * 4
    for host in "ab":
        with federation.speaking(host, errors={"open": (3012, "Go to the other server")}):
            assert reader.origin_bytes_for(file) == 0
    (listed,) = tier.files()
    assert {tier.file(url).key for url in others} == {listed.key}

    tier.pin(others[-1])
    assert [each.pinned for each in tier.files()] == [True]
    (federation.folder("b") / file.name).unlink()
    with pytest.raises(OSError, match="no such file"):
        reader.fetch(others[-1])
    tier.evict(tier.file(others[-1]))
    assert list(tier.files()) == list((tmp_path / "cache").glob("*.link")) == []


def test_a_copy_that_changes_unseen_is_noticed_by_its_own_times(federation, file, reader):
    on_a, on_b = (at(federation.url(file.name, host), file.content) for host in "ab")
    reader.origin_bytes_for(on_a)
    assert reader.origin_bytes_for(on_b) == 0
    for copy, host in [(on_b, "b"), (on_a, "a")]:
        copy.content = copy.content[:9000] + host.encode() * 9 + copy.content[9009:]
        federation.put(file.name, copy.content, (host,))
        assert [reader.origin_bytes_for(copy) for _ in range(2)] == [len(file.content), 0]
    assert reader.origin_bytes_for(on_b) == 0


@pytest.mark.parametrize("cache", ["journal"], indirect=True)
@pytest.mark.parametrize("kind", ["reproducible", "no ROOT file", "one UUID and other events"])
def test_files_that_only_begin_alike_stay_apart(federation, file, reader, kind):
    first = {
        "reproducible": file.content[:47] + bytes(16) + file.content[63:],
        "no ROOT file": b"text" + file.content[4:],
    }.get(kind, file.content)
    changed = slice(20_000, 190_000) if first == file.content else slice(9000, 9001)
    second = bytearray(first)
    second[changed] = bytes(byte ^ 1 for byte in second[changed])
    for name, content in [(f"first-{file.name}", first), (f"second-{file.name}", bytes(second))]:
        federation.put(name, content)
        assert reader.origin_bytes_for(at(federation.url(name, "a"), content)) == len(content)


def test_offline_use_applies_behind_a_live_redirector_and_to_any_name(federation, put, start_reader, cache):
    file = put(federation, hosts=("a",))
    reader = start_reader(replace(cache, offline=True))
    for host in ("head", "alias"):
        reader.fetch(federation.url(file.name, host))
    (federation.folder("a") / file.name).unlink()
    assert [reader.fetch(federation.url(file.name, host)) for host in ("head", "alias")] == [file.content] * 2
    assert reader.counts.opens_unchecked == 2


@pytest.mark.parametrize("cache", ["journal"], indirect=True)
def test_under_dcache_the_doors_time_counts_for_a_file_without_a_uuid(federation, reader):
    file = at(federation.url("table.bin"), os.urandom(50_000))
    federation.put("table.bin", file.content)
    with (
        federation.speaking("head", namespace=federation.folder("a").parent),
        federation.speaking("a", "b", opens_without_times=True),
    ):
        assert [reader.origin_bytes_for(file) for _ in range(3)] == [50_000, 0, 0]
        file.content = file.content[:9000] + b"changed" + file.content[9007:]
        federation.put("table.bin", file.content)
        os.utime(federation.folder("a") / "table.bin", (10**9, 10**9))
        assert reader.origin_bytes_for(file) == 50_000


def test_a_cached_file_is_recalled_from_tape_only_for_bytes_that_are_not_cached(federation, file, reader):
    namespace = federation.folder("a").parent
    with federation.speaking("head", namespace=namespace):
        reader.open_file(file.url)
        reader.read(0, 100_000)
        reader.close()
    with federation.speaking("head", namespace=namespace, is_on_tape=True):
        federation.take_requests("head")
        reader.open_file(file.url)
        assert reader.read(0, 100_000) == file.content[:100_000]
        assert "open" not in federation.take_requests("head")
        assert reader.read(0, 200_000) == file.content[:200_000]
        assert "open" in federation.take_requests("head")


@pytest.mark.parametrize("cache", ["journal"], indirect=True)
def test_an_xcaches_copy_outlives_new_replicas_and_scans(federation, file, start_reader, reader):
    with federation.xcache() as xcache:
        through = start_reader(spec.resolve(xcache))
        through.origin_bytes_for(file)
        until(lambda: (federation.folder("xcache") / file.name).read_bytes() == file.content)  # it writes afterwards
        (info,) = federation.folder("xcache").glob(f"{file.name}.cinfo")
        made = info.stat().st_ino, (federation.folder("xcache") / file.name).stat().st_mtime_ns
        for host in "ab":
            os.utime(federation.folder(host) / file.name)
        through.fetch(file.url)  # which waits for the second of the change to end
        with federation.speaking("a", "b", opens_without_times=True):
            assert [through.origin_bytes_for(file) <= 1024 for _ in range(2)] == [True, True]
        assert (info.stat().st_ino, (federation.folder("xcache") / file.name).stat().st_mtime_ns) == made
        assert through.counts.cache_faults == 0

        reader.origin_bytes_for(file)
        for _ in range(2):  # an XCache's times move as it fills, also for a reader who names it in the URL
            assert reader.origin_bytes_for(at(f"{xcache}//store/{file.name}", file.content)) == 0
            os.utime(federation.folder("xcache") / file.name, (10**9, 10**9))
