import os
import random
import shutil
import subprocess

import pytest
import uproot
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hepdeck_cache import counters, plugin, spec

SIZE = 150_000
starts = st.one_of(st.integers(0, SIZE - 1), st.sampled_from([0, 299, 300, 16_384, SIZE - 1]))
chunks = st.tuples(starts, st.integers(1, 40_000)).map(lambda c: (c[0], min(c[1], SIZE - c[0])))
steps = st.one_of(
    st.tuples(st.just("read"), st.tuples(st.integers(0, SIZE + 1000), st.integers(1, 70_000))),
    st.tuples(st.just("vector_read"), st.lists(chunks, min_size=1, max_size=12)),
    st.tuples(st.just("reopen"), st.none()),
)


@settings(max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(steps, max_size=15))
def test_random_reads_equal_the_plain_file_and_fetch_only_new_bytes(reader, serve, plan):
    file = serve(SIZE)
    before = reader.counts
    seen = bytearray(SIZE)
    delivered = new = 0
    # A failed example leaves its file open.
    reader.forget_files()
    reader.open_file(file.url)
    for kind, request in plan:
        if kind == "reopen":
            reader.close()
            reader.open_file(file.url)
            continue
        ranges = [request] if kind == "read" else request
        got = [(request[0], reader.read(*request))] if kind == "read" else reader.vector_read(request)
        assert got == [(start, file.content[start : start + size]) for start, size in ranges]
        delivered += sum(len(data) for _, data in got)
        new += sum(seen.count(0, start, start + size) for start, size in ranges)
        for start, data in got:
            seen[start : start + len(data)] = b"\1" * len(data)
    reader.close()
    file.path.unlink()
    counts = reader.counts.minus(before)
    assert (counts.bytes_from_origin, counts.bytes_from_cache, counts.cache_faults) == (new, delivered - new, 0)


def test_counters_agree_with_the_relay(start_reader, serve, relay):
    file = serve(3_000_000)
    for expected in (len(file.content), 0):
        reader = start_reader()
        before = relay.bytes_from_origin
        assert reader.origin_bytes_for(file) == expected
        assert expected <= relay.bytes_from_origin - before <= expected + 1216 + 1200  # the check, and the protocol
        assert reader.counts.bytes_from_cache == len(file.content) - expected
        assert reader.counts.bytes_checked == 1216


def test_a_read_with_more_holes_than_a_vector_read_can_name(reader, serve, relay):
    file = serve(9_000_000)
    reader.open_file(file.url)
    for base in (0, 1_000_000, 2_000_000):
        reader.vector_read([(base + 1000 * i, 900) for i in range(1000)])
    before = relay.bytes_from_origin
    assert reader.read(0, 9_000_000) == file.content
    assert reader.counts.bytes_from_origin == 9_000_000
    assert relay.bytes_from_origin - before < 6_400_000


def test_many_reads_may_be_in_flight_at_once(reader, serve, disk_use):
    file = serve(2_000_000)
    ranges = [(start, 30_000) for start in random.Random(1).sample(range(0, 2_000_000, 5000), 400)]
    reader.open_file(file.url)
    for _ in range(2):
        before = reader.counts
        same = reader.read_at_once(ranges) == [file.content[start : start + size] for start, size in ranges]
        assert same
    reader.close()
    assert reader.counts.minus(before).bytes_from_origin == 0
    assert disk_use() <= 1.02 * 2_000_000 + 16_000


def test_the_small_baskets_of_a_real_file_take_little_room(reader, serve, disk_use, test_data):
    file = serve(0)
    shutil.copyfile(test_data / "uproot-HZZ.root", file.path)
    with uproot.open(file.path) as plain:
        baskets = sorted(
            (int(start), int(size))
            for branch in plain["events"].branches
            for start, size in zip(branch.member("fBasketSeek"), branch.member("fBasketBytes"), strict=True)
            if size
        )
    # Every other one, so that none can be joined to a neighbour.
    baskets = baskets[::2]
    assert len(baskets) > 10
    reader.open_file(file.url)
    for basket in baskets:
        reader.read(*basket)
    reader.close()
    assert disk_use() <= 1.02 * sum(size for _, size in baskets) + 16_000


def outcome(reader, function, *arguments):
    try:
        return reader.call(function, *arguments)
    except (OSError, ValueError) as error:
        return str(error)


@pytest.mark.parametrize("size", [0, 1, 299, 1000])
def test_odd_requests_are_answered_as_without_the_cache(start_reader, serve, size):
    file = serve(size)
    script = [
        ("open_file", file.url + ".missing", "READ", "missing"),
        ("open_file", file.url),
        ("open_file", file.url),
        ("read", 0, 5000),
        ("read", size, 10),
        ("read", 2**40, 10),
        ("vector_read", [(0, 1), (size, 1)]),
        ("vector_read", [(1, 1), (0, 200)]),
        ("write", 0, b"x"),
        ("size",),
        ("close",),
        ("read", 0, 1),
    ]
    stock, cold, warm = (
        [outcome(r, *step) for step in script] for r in (start_reader(None), start_reader(), start_reader())
    )
    assert cold == stock
    assert warm == stock


def test_off_counts_and_keeps_nothing(start_reader, serve):
    reader = start_reader(spec.resolve("off"))
    file = serve(10_000)
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [10_000, 10_000]
    reader.open_file(file.url)
    reader.vector_read([(0, 10), (500, 20)])
    assert (reader.counts.bytes_from_origin, reader.counts.bytes_from_cache) == (20_030, 0)


def test_xrdcp_reads_through_the_cache_and_writes_past_it(cache, reader, serve, tmp_path):
    file = serve(20_000_123)
    reader.open_file(file.url)
    reader.vector_read([(start, 1001) for start in random.Random(1).sample(range(0, 20_000_000, 5003), 20)])
    variables = os.environ | plugin.environment(cache, tmp_path / "counters")
    for _ in range(2):
        subprocess.run(["xrdcp", "-sf", file.url, tmp_path / "copy"], env=variables, check=True)
        assert (tmp_path / "copy").read_bytes() == file.content
        assert counters.read(tmp_path / "counters").bytes_from_origin == 20_000_123 - 20 * 1001
    target = serve(1)
    subprocess.run(["xrdcp", "-sf", tmp_path / "copy", target.url], env=variables, check=True)
    assert target.path.read_bytes() == file.content


def test_credentials_are_in_no_key_and_nowhere_on_disk(cache, reader, serve):
    file = serve(10_000)
    plain = file.url
    file.url = plain.replace("://", "://hushuser:hushword@") + "?authz=hushtoken1"
    assert reader.origin_bytes_for(file) == 10_000
    file.url = plain + "?authz=hushtoken2"
    assert reader.origin_bytes_for(file) == 0
    file.url = plain + "?edition=hushtoken3"
    assert reader.origin_bytes_for(file) == 10_000
    for path in cache.directory.rglob("*"):
        assert "hush" not in path.name
        assert path.is_dir() or b"hush" not in path.read_bytes()


@pytest.mark.parametrize(("name", "query"), [("a b+c..d", ""), ("n" * 200, "?x=" + "y" * 3700)], ids=["odd", "long"])
def test_awkward_urls_are_cached(reader, serve, name, query):
    file = serve(1000, name)
    file.url += query
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [1000, 0]
