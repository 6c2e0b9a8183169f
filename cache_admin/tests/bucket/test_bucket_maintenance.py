import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hepdeck_model.errors import CacheError

SIZE = 200_000


def test_lists_files_by_last_use_with_their_bytes_and_hits(reader, serve, bucket, tier):
    whole, part = serve(SIZE), serve(SIZE + 1)
    started = time.time()
    reader.origin_bytes_for(whole)
    reader.open_file(part.url)
    reader.vector_read([(10, 5), (15, 5), (1000, 100)])
    reader.close()
    assert [file.url for file in tier.files()] == [part.url, whole.url]
    reader.origin_bytes_for(whole)
    reader.origin_bytes_for(whole)

    files = list(tier.files())
    assert [(file.url, file.size, file.bytes_cached, file.hits) for file in files] == [
        (whole.url, SIZE, SIZE, 2),
        (part.url, SIZE + 1, 110, 0),
    ]
    assert started - 1 < files[1].last_use < files[0].last_use < time.time() + 1
    assert tier.file(f"{part.url}?authz=secret") == files[1]
    assert tier.ranges(files[1]) == [(10, 20), (1000, 1100)]
    usage = tier.usage()
    assert (usage.files, usage.limit) == (2, None)
    assert usage.bytes_used == bucket.minio.bytes_in(f"{bucket.url}/cache/hepdeck-files/")


def test_evicts_only_its_own_objects(reader, serve, bucket, tier):
    file = serve(SIZE)
    reader.origin_bytes_for(file)
    tier.pin(file.url)
    listed = tier.file(file.url)
    other_keys = {"cache/notes.txt", f"cache/hepdeck-files/{listed.key}/notes.txt", "cache/hepdeck-files/x/pin"}
    for key in other_keys:
        bucket[key] = b"mine"
    tier.evict(listed)
    tier.evict(listed)
    assert (tier.file(file.url), list(tier.files())) == (None, [])
    assert set(bucket.sizes()) == {"cache/hepdeck-bucket", *other_keys}
    with pytest.raises(CacheError, match="no file such as"):
        tier.evict(listed.model_copy(update={"key": "../x"}))


def test_a_listing_of_more_than_a_page_is_whole(bucket):
    tier = bucket.cache("a&b +é").tiers[0]
    keys = [f"a&b +é/hepdeck-files/{number // 350:032x}/{number:016x}{0:016x}.pack" for number in range(1050)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(bucket.__setitem__, keys, [b"abc"] * len(keys)))
    assert (tier.usage().files, tier.usage().bytes_used) == (3, 3150)
    assert [(file.orphan, file.size, file.bytes_cached) for file in tier.files()] == [(True, None, 0)] * 3
    tier.evict(tier.file(f"{2:032x}"))
    assert tier.usage().bytes_used == 2100


def test_the_limit_evicts_the_least_recently_used_and_spares_pins(start_reader, serve, bucket, tier):
    files = [serve(SIZE + number) for number in range(6)]
    # The reader's own settings have no limit.
    reader = start_reader()
    bucket.cache(limit="1100kB", low_watermark="900kB")
    tier.pin(files[0].url)
    assert [(file.url, file.pinned, file.size) for file in tier.files()] == [(files[0].url, True, None)]
    for number in (0, 1, 2, 3, 4, 1, 5):
        reader.origin_bytes_for(files[number])
        assert tier.usage().bytes_used <= 1_100_000
    assert [file.url for file in tier.files()] == [files[number].url for number in (5, 1, 4, 0)]
    usage = tier.usage()
    assert (usage.limit, usage.low_watermark) == (1_100_000, 900_000)
    assert SIZE < usage.bytes_pinned < SIZE * 1.02

    tier.unpin(files[0].url)
    bucket.cache(limit="500kB")
    assert [file.url for file in tier.files()] == [files[number].url for number in (5, 1)]


def test_when_pins_fill_it_nothing_more_is_stored_until_they_go(start_reader, serve, bucket, tier):
    pinned, other = serve(SIZE), serve(50_000)
    tier.pin(pinned.url)
    first = start_reader()
    first.origin_bytes_for(pinned)
    bucket.cache(limit="150kB")
    assert first.origin_bytes_for(other) == 50_000
    assert (first.counts.cache_faults, tier.file(other.url), first.origin_bytes_for(pinned)) == (1, None, 0)

    tier.unpin(pinned.url)
    second = start_reader()
    assert [second.origin_bytes_for(other) for _ in range(2)] == [50_000, 0]
    assert "cache/hepdeck-full" not in bucket.sizes()


def test_the_limit_holds_among_writers_and_evictions_falsify_no_read(start_reader, serve, bucket):
    cache = bucket.cache(limit="1MB")
    files = [serve(100_000 + number) for number in range(15)]
    readers = [start_reader(cache) for _ in range(3)]

    def read_all(number):
        for file in files[number * 4 :] + files[: number * 4]:
            readers[number].origin_bytes_for(file)
            # Three writers, each with a pack of a 32nd of the limit in flight.
            assert cache.tiers[0].usage().bytes_used < 1_100_000

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(read_all, range(3)))
    assert 500_000 < cache.tiers[0].usage().bytes_used < 1_100_000
