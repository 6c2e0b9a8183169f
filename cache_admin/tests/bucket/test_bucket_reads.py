import random
import threading
from dataclasses import replace

import pytest

from hepdeck_cache import plugin, root_handlers
from hepdeck_testbed.network.relay import Relay

MB = 1_000_000


def random_ranges(rng, size, count, longest):
    starts = [rng.randrange(size) for _ in range(count)]
    return list({start: (start, min(size - start, rng.randint(1, longest))) for start in starts}.values())


def read_ranges(reader, file, ranges):
    """Open the file, read `ranges` and close it. Return the change in the counters."""
    before = reader.counts
    reader.open_file(file.url)
    same = reader.vector_read(ranges) == [(start, file.content[start : start + size]) for start, size in ranges]
    assert same
    reader.close()
    return reader.counts.minus(before)


def test_random_reads_equal_the_file_and_are_counted_byte_for_byte(start_reader, serve, tier):
    file, rng = serve(3 * MB), random.Random(1)
    readers = [start_reader(), start_reader()]
    held = bytearray(len(file.content))
    for turn in range(16):
        reader = readers[turn % 2]
        before, hit, asked = reader.counts, 0, 0
        reader.open_file(file.url)
        for _ in range(3):
            ranges = random_ranges(rng, len(file.content), 12, rng.choice([10, 3000, 60_000]))
            assert reader.vector_read(ranges) == [(at, file.content[at : at + size]) for at, size in ranges]
            hit += sum(held[at : at + size].count(1) for at, size in ranges)
            asked += sum(size for _, size in ranges)
            for at, size in ranges:
                held[at : at + size] = b"\1" * size
        reader.close()
        counts = reader.counts.minus(before)
        assert (counts.bytes_from_cache, counts.bytes_from_bucket) == (hit, hit)
        assert (counts.bytes_from_origin, counts.cache_faults) == (asked - hit, 0)

    listed = bytearray(len(held))
    for start, stop in tier.ranges(tier.file(file.url)):
        listed[start:stop] = b"\1" * (stop - start)
    assert listed == held


@pytest.mark.parametrize("kind", ["http", "mount"])
def test_other_kinds_of_origin_are_cached_too(start_reader, serve, origin, cache, tier, kind):
    file, cache = serve(MB), replace(cache, mounts=(str(origin.directory),))
    named = origin.http_url(file.path.name) if kind == "http" else str(file.path)
    with plugin.reading_through(cache):
        file.url = root_handlers.plugin_url(named)
    assert [start_reader(cache).origin_bytes_for(file) for _ in range(2)] == [MB, 0]
    assert tier.file(named).bytes_cached == MB


def test_a_warm_read_takes_few_requests_and_nothing_from_the_origin(start_reader, serve, bucket, proxy, relay):
    file, cache = serve(10 * MB), bucket.cache(endpoint=proxy.endpoint)
    baskets = [(start, 4000) for start in range(0, 10 * MB, 10_000)]
    read_ranges(start_reader(cache), file, baskets)
    assert len(bucket.packs()) == 1
    assert sum(bucket.sizes().values()) < 4 * MB * 1.005

    proxy.requests.clear()
    before = relay.bytes_from_origin
    assert read_ranges(start_reader(cache), file, baskets[::2]).bytes_from_bucket == 2 * MB
    assert relay.bytes_from_origin - before < 2000
    # The index, and one range.
    assert sum(path.endswith(".pack") for _, path in proxy.requests) == 2


def test_reads_wait_neither_for_an_upload_nor_for_each_other(start_reader, serve, bucket, proxy):
    file, reader = serve(18 * MB), start_reader(bucket.cache(endpoint=proxy.endpoint))
    allowed = threading.Event()
    proxy.intercept = lambda method, _: method == "PUT" and not allowed.wait(100) and 500
    reader.open_file(file.url)
    for _ in range(2):
        same = reader.read(0, 18 * MB) == file.content
        assert same
    assert (reader.counts.bytes_from_origin, bucket.packs()) == (18 * MB, [])
    allowed.set()
    reader.close()

    reader.open_file(file.url)
    reader.read(0, 10)
    # More reads than XrdCl has threads. None is answered until all have arrived.
    together = threading.Barrier(8)
    proxy.intercept = lambda _, path: path.endswith(".pack") and together.wait(100) < 0
    ranges = [(number * MB, 1000) for number in range(8)]
    assert reader.read_at_once(ranges) == [file.content[start : start + size] for start, size in ranges]
    assert (reader.counts.bytes_from_origin, reader.counts.cache_faults) == (18 * MB, 0)


def test_a_copy_longer_than_the_backlog_is_stored_whole_in_large_objects(reader, serve, bucket, tier):
    file = serve(100 * MB)
    reader.open_file(file.url)
    for start in range(0, 100 * MB, 10 * MB):
        reader.read(start, 10 * MB)
    reader.close()
    assert tier.ranges(tier.file(file.url)) == [(0, 100 * MB)]
    assert len(bucket.packs()) == 5
    assert read_ranges(reader, file, random_ranges(random.Random(2), 100 * MB, 200, 50_000)).bytes_from_origin == 0


@pytest.mark.parametrize("ending", ["killed after close", "exit with the file open", "file dropped"])
def test_what_a_process_has_read_is_there_when_it_has_ended(start_reader, serve, ending):
    file, first, second = serve(MB), start_reader(), start_reader()
    first.open_file(file.url)
    first.read(0, MB)
    if ending == "killed after close":
        first.close()
        first.process.kill()
    elif ending == "file dropped":
        first.forget_files()
    assert first.finish() == (-9 if ending == "killed after close" else 0)
    assert second.origin_bytes_for(file) == 0


def test_a_second_open_takes_what_the_first_has_read_and_stores_it(reader, serve, tier):
    file = serve(MB)
    reader.open_file(file.url, name="first")
    reader.read(0, 400_000, name="first")
    assert reader.origin_bytes_for(file) == 600_000
    assert tier.ranges(tier.file(file.url)) == [(0, MB)]


def test_a_file_that_stays_open_is_stored_once_it_is_idle(reader, serve, bucket, eventually):
    reader.open_file(serve(1000).url)
    reader.read(0, 1000)
    eventually(bucket.packs)


def test_offline_use_serves_the_file_as_it_was_last_stored(start_reader, serve, cache, origin):
    with Relay(origin) as link:
        file, first = serve(MB, via=link), start_reader()
        first.origin_bytes_for(file)
        file.content = file.content[::-1]
        file.path.write_bytes(file.content)
        first.origin_bytes_for(file)
    offline = start_reader(replace(cache, offline=True))
    offline.open_file(file.url)
    assert offline.read(0, MB) == file.content
    assert (offline.counts.bytes_from_bucket, offline.counts.opens_unchecked) == (MB, 1)


def test_writers_at_once_leave_one_copy(start_reader, serve, bucket):
    file = serve(2 * MB)
    readers = [start_reader() for _ in range(4)]
    for reader in readers:
        reader.open_file(file.url)
    for reader in readers:
        assert reader.read(0, 2 * MB) == file.content
    for reader in readers:
        reader.ask("close")
    for reader in readers:
        reader.answer()
    assert len(bucket.packs()) == 1
    assert [reader.origin_bytes_for(file) for reader in readers] == [0] * 4


def test_runs_that_each_add_a_little_leave_few_objects_and_lose_nothing(start_reader, serve, bucket):
    file, writer, watcher = serve(MB), start_reader(), start_reader()
    read_ranges(writer, file, [(0, 1000)])
    watcher.open_file(file.url)
    watcher.read(0, 10)
    for start in range(2000, 40_000, 2000):
        read_ranges(writer, file, [(start, 1000)])
        assert len(bucket.packs()) <= 4
    # The pack that the watcher knows has been merged into another.
    assert watcher.read(0, 1000) == file.content[:1000]
    assert (watcher.counts.bytes_from_origin, watcher.counts.cache_faults) == (0, 0)
    assert read_ranges(writer, file, [(start, 1000) for start in range(0, 40_000, 2000)]).bytes_from_origin == 0


def test_a_replaced_file_is_read_anew_and_its_old_bytes_go(reader, serve, bucket):
    file = serve(MB)
    reader.origin_bytes_for(file)
    (old,) = bucket.packs()
    file.content = file.content[::-1]
    file.path.write_bytes(file.content)
    assert [reader.origin_bytes_for(file) for _ in range(2)] == [MB, 0]
    assert old not in bucket.packs()


def test_a_file_that_is_written_through_the_cache_is_forgotten(reader, serve):
    file = serve(100_000)
    reader.origin_bytes_for(file)
    reader.open_file(file.url, "UPDATE")
    reader.write(50_000, b"changed")
    reader.close()
    assert reader.fetch(file.url)[50_000:50_007] == b"changed"


def test_a_forked_child_reads_rightly_and_leaves_its_parent_alone(reader, serve, tmp_path):
    inherited, own = serve(200_000), serve(100_000)
    reader.open_file(inherited.url)
    reader.read(0, 100_000)
    reader.read_in_child(own.url, 50_000, 100_000, tmp_path / "output")
    assert (tmp_path / "output").read_bytes() == inherited.content[50_000:150_000] + own.content
    reader.close()
    assert [reader.origin_bytes_for(file) for file in (inherited, own)] == [100_000, 0]


def test_a_journal_in_front_is_filled_by_the_bucket_and_by_the_origin(start_reader, serve, bucket, proxy, tmp_path):
    file = serve(MB)
    first, second = (start_reader(bucket.cache(journal=tmp_path / node, endpoint=proxy.endpoint)) for node in "ab")

    def sources(reader, size):
        counts = read_ranges(reader, file, [(0, size)])
        return counts.bytes_from_cache - counts.bytes_from_bucket, counts.bytes_from_bucket, counts.bytes_from_origin

    assert sources(first, 400_000) == (0, 0, 400_000)
    assert sources(second, 700_000) == (0, 400_000, 300_000)
    assert sources(first, MB) == (400_000, 300_000, 300_000)
    proxy.requests.clear()
    assert (sources(first, MB), sources(second, 700_000)) == ((MB, 0, 0), (700_000, 0, 0))
    assert proxy.requests == []


def test_odd_prefixes_are_caches_apart_and_no_secret_is_stored(start_reader, serve, bucket, minio):
    file = serve(5000, name="a b+c")
    prefixes = ["", "a b+c/%41&<é>#'\"=;*~", "hepdeck-files", "x"]
    for prefix in prefixes:
        cache = bucket.cache(prefix)
        reader = start_reader(cache)
        assert [reader.fetch(f"{file.url}?authz=hush{turn}") for turn in range(2)] == [file.content] * 2
        assert (reader.counts.bytes_from_origin, reader.counts.cache_faults) == (5000, 0)
    for prefix in prefixes:
        assert [listed.url for listed in bucket.cache(prefix).tiers[0].files()] == [file.url]
    assert {key.rpartition("hepdeck-files/")[0].rstrip("/") for key in bucket.packs()} == set(prefixes)
    stored = b"".join(key.encode() + bucket[key] for key in bucket.sizes())
    assert not [secret for secret in ("hush", minio.access_key, minio.secret_key) if secret.encode() in stored]
