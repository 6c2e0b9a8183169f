import pytest

from hepdeck_cache.journal.tier import Journal
from hepdeck_model.errors import CacheError


def watermarks(directory):
    usage = Journal(directory).usage()
    return usage.limit, usage.low_watermark


def test_the_watermarks_are_stored_in_the_cache(tmp_path):
    for limit, low, stored in [
        (10**6, None, (10**6, 900_000)),
        (None, 500_000, (10**6, 500_000)),
        (None, None, (10**6, 500_000)),
        (2 * 10**6, None, (2 * 10**6, 500_000)),
        (400_000, None, (400_000, 360_000)),
    ]:
        Journal(tmp_path, limit, low).prepare()
        assert watermarks(tmp_path) == stored


@pytest.mark.parametrize(("limit", "low"), [(None, 10**6), (500_000, 600_000), (None, 0), (None, -1), (None, 2**64)])
def test_a_low_watermark_must_lie_below_the_limit(tmp_path, limit, low):
    Journal(tmp_path, 10**6).prepare()
    with pytest.raises(CacheError, match="low watermark"):
        Journal(tmp_path, limit, low).prepare()
    assert watermarks(tmp_path) == (10**6, 900_000)


def test_eviction_starts_at_the_limit_stops_at_the_low_watermark_and_spares_pins(cache, reader, serve, disk_use):
    journal = Journal(cache.directory, 2_000_000, 1_000_000)
    journal.prepare()
    pinned = serve(200_000)
    journal.pin(pinned.url)
    assert (journal.file(pinned.url).size, journal.file(pinned.url).bytes_cached) == (None, 0)
    reader.origin_bytes_for(pinned)
    uses = []
    for number in range(40):
        reader.origin_bytes_for(serve(100_000 + number))
        uses.append(disk_use())
    assert 1_700_000 < max(uses) <= 2_000_000
    assert 800_000 < min(uses[20:]) <= 1_120_000
    assert reader.origin_bytes_for(pinned) == 0
    assert 200_000 < journal.usage().bytes_pinned < 220_000


def test_when_pins_fill_the_cache_reads_go_to_the_origin_until_one_is_unpinned(cache, reader, serve, disk_use):
    journal = Journal(cache.directory, 1_000_000)
    journal.prepare()
    files = [serve(300_000 + number) for number in range(5)]
    for file in files:
        journal.pin(file.url)
    for file in files:
        reader.origin_bytes_for(file)
        assert disk_use() <= 1_000_000
    late = serve(100_000)
    assert [reader.origin_bytes_for(file) for file in (*files[:3], late, late)] == [0, 0, 0, 100_000, 100_000]
    journal.unpin(files[0].url)
    assert [reader.origin_bytes_for(file) for file in (late, late, files[1])] == [100_000, 0, 0]


def test_a_running_process_follows_a_lowered_limit(cache, reader, serve, disk_use):
    reader.origin_bytes_for(serve(1000))
    Journal(cache.directory, 300_000).prepare()
    for number in range(5):
        file = serve(100_000 + number)
        assert [reader.origin_bytes_for(file) for _ in range(2)] == [100_000 + number, 0]
        assert disk_use() <= 300_000


def test_pins_alone_cannot_pass_the_limit(cache, disk_use):
    journal = Journal(cache.directory, 100_000)
    journal.prepare()
    with pytest.raises(CacheError, match="full of pinned files"):  # noqa: PT012
        for number in range(10_000):
            journal.pin(f"root://host//{number}")
    assert disk_use() <= 100_000


def test_a_pin_outlives_a_file_that_is_replaced(cache, reader, serve):
    journal = Journal(cache.directory)
    file = serve(1000)
    reader.origin_bytes_for(file)
    journal.pin(file.url)
    file.path.write_bytes(bytes(2000))
    reader.fetch(file.url)
    assert (journal.file(file.url).pinned, journal.file(file.url).bytes_cached) == (True, 2000)
    reader.open_file(file.url, "UPDATE")
    reader.close()
    assert (journal.file(file.url).pinned, journal.file(file.url).bytes_cached) == (True, 0)
    journal.unpin(file.url)
    assert list(journal.files()) == []
