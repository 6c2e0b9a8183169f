import os
import time

import pytest

from hepdeck_cache.journal.addresses import address_of
from hepdeck_cache.journal.tier import Journal
from hepdeck_model.contents import Verdict
from hepdeck_model.errors import CacheError


@pytest.fixture
def journal(cache):
    return Journal(cache.directory)


def read_parts(reader, url, *parts):
    reader.open_file(url)
    reader.vector_read(list(parts))
    reader.close()


def state_of(directory):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in directory.rglob("*")}


def test_a_file_is_listed_with_what_was_read_of_it(journal, reader, serve, disk_use):
    file = serve(100_000)
    began = time.time()
    read_parts(reader, file.url, (1000, 500), (50_000, 100))
    read_parts(reader, file.url, (1400, 600))
    [listed] = journal.files()
    assert (listed.url, listed.size, listed.bytes_cached, listed.hits) == (file.url, 100_000, 1100, 1)
    assert (listed.kind, listed.pinned, listed.orphan) == ("journal", False, False)
    assert began - 1 < listed.last_use <= time.time()
    assert journal.file(file.url) == listed
    assert journal.ranges(listed) == [(1000, 2000), (50_000, 50_100)]
    usage = journal.usage()
    assert (usage.files, usage.bytes_hit, usage.bytes_missed, usage.bytes_pinned) == (1, 100, 1100, 0)
    assert (usage.limit, usage.low_watermark) == (20 * 10**9, 18 * 10**9)
    assert disk_use() <= usage.bytes_used <= disk_use() + 4096


def test_the_latest_use_comes_first_and_looking_is_no_use(cache, journal, reader, serve):
    first, second, third = (serve(1000 + number) for number in range(3))
    for file in (first, second, third, first):
        reader.origin_bytes_for(file)
        # File times advance with the kernel's tick.
        time.sleep(0.02)
    before = state_of(cache.directory)
    for listed in journal.files():
        journal.file(listed.url), journal.ranges(listed), journal.verify(listed), journal.usage()
    assert state_of(cache.directory) == before
    journal.pin(second.url)
    journal.unpin(second.url)
    assert [listed.url for listed in journal.files()] == [first.url, third.url, second.url]


def test_a_directory_that_does_not_exist_is_empty_and_stays_absent(tmp_path):
    journal = Journal(tmp_path / "absent", 5_000_000)
    assert list(journal.files()) == []
    assert journal.file("root://host//a") is None
    journal.unpin("root://host//a")
    assert (journal.usage().bytes_used, journal.usage().files, journal.usage().limit) == (0, 0, 5_000_000)
    assert list(tmp_path.iterdir()) == []


def test_a_file_is_found_by_the_users_url_and_by_the_listed_one(journal, reader, serve):
    file = serve(1000)
    url = f"{file.url}?version=2&authz=hush"
    reader.fetch(url)
    [listed] = journal.files()
    assert listed.url == address_of(url)
    assert listed.url.startswith(f"{file.url}?")
    assert journal.file(listed.url) == journal.file(f"{file.url}?authz=other&version=2") == listed
    assert journal.file(file.url) is None
    journal.pin(listed.url)
    assert [each.pinned for each in journal.files()] == [True]


@pytest.mark.parametrize(("name", "shown"), [(b"\xb5.root", r"\xb5.root"), ('é "\\\n'.encode(), 'é "\\\n')])
def test_any_bytes_in_a_path_can_be_listed(journal, name, shown):
    journal.pin(os.fsdecode(b"root://host:1094//" + name))
    [listed] = journal.files()
    assert listed.url == f"root://host:1094//{shown}"
    assert listed.model_validate_json(listed.model_dump_json()) == journal.file(listed.url)


@pytest.mark.parametrize("url", ["", "ftp://me:hush@host/a?token=hush", "root://host//a\0b"])
def test_a_url_that_is_never_cached_cannot_be_pinned(journal, url):
    assert address_of(url) is None
    assert journal.file(url) is None
    with pytest.raises(CacheError, match="cannot be pinned") as raised:
        journal.pin(url)
    assert "hush" not in str(raised.value)


def test_evicting_removes_a_file_with_its_pin(journal, reader, serve):
    file, other = serve(1000), serve(2000)
    reader.origin_bytes_for(file), reader.origin_bytes_for(other)
    journal.pin(file.url)
    listed = journal.file(file.url)
    for _ in range(2):
        journal.evict(listed)
        assert [each.url for each in journal.files()] == [other.url]
    assert reader.origin_bytes_for(file) == 1000


def test_a_key_cannot_name_anything_outside_the_cache(journal):
    journal.pin("root://host//a")
    [listed] = journal.files()
    with pytest.raises(CacheError, match="no entry such as"):
        journal.evict(listed.model_copy(update={"key": f"../{listed.key}"}))


def test_verifying_finds_damage_and_leaves_it(cache, journal, reader, serve, segments):
    file = serve(100_000)
    reader.origin_bytes_for(file)
    [listed], [segment] = journal.files(), segments()
    assert journal.verify(listed) == Verdict(url=file.url, bytes_checked=100_000)
    content = bytearray(segment.read_bytes())
    content[50_000] ^= 1
    segment.write_bytes(content + b"torn")
    before = state_of(cache.directory)
    verdict = journal.verify(listed)
    assert verdict.bytes_damaged == 16_384 + 4
    assert "16,384 bytes fail their checksums" in verdict.problem
    assert state_of(cache.directory) == before


def test_an_entry_that_names_no_file_is_an_orphan(journal, reader, serve, segments):
    reader.origin_bytes_for(serve(1000))
    segments()[0].write_bytes(bytes(1000))
    [listed] = journal.files()
    assert (listed.orphan, listed.size, listed.bytes_cached) == (True, None, 0)
    assert journal.file(listed.url) == listed
    assert journal.verify(listed).bytes_damaged == 1000
    journal.evict(listed)
    assert list(journal.files()) == []
