import os
import signal
import time
import uuid
from contextlib import suppress

import pytest

from hepdeck_cache import spec
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.tiers.xcache import XCacheSettings
from hepdeck_testbed.network import loopback
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.services.xcache import XCache
from hepdeck_testbed.waiting import until

SIZE = 200_000
HEAD = 1024


def sent_for(file, reader, relay):
    """Read and check the whole file, and return how many bytes the origin really sent."""
    before = relay.bytes_from_origin
    reader.origin_bytes_for(file)
    return relay.bytes_from_origin - before


def test_a_cold_read_counts_as_origin_bytes_and_a_warm_one_as_hits(
    either_xcache, through, new_file, relay, next_second, released
):
    file, reader = new_file(), through(either_xcache.address)
    assert SIZE < sent_for(file, reader, relay) < SIZE + 10_000
    cold = reader.counts
    assert (cold.bytes_from_origin, cold.bytes_from_cache, cold.bytes_from_xcache) == (SIZE, 0, 0)
    released(either_xcache, file)
    next_second()
    assert sent_for(file, reader, relay) < 2000
    warm = reader.counts.minus(cold)
    assert (warm.bytes_from_origin, warm.bytes_from_cache, warm.bytes_from_xcache) == (HEAD, SIZE - HEAD, SIZE - HEAD)
    assert reader.counts.cache_faults == 0


def test_reads_of_every_kind_and_at_once_give_the_right_bytes(fixed, through, new_file):
    file, reader = new_file(), through(fixed.address)
    reader.open_file(file.url)
    ranges = [(start, 5000) for start in range(100, SIZE, 7000)]
    assert reader.read_at_once(ranges) == [file.content[start : start + size] for start, size in ranges]
    chunks = [(start, 10) for start in range(0, SIZE, 200)]
    assert reader.vector_read(chunks) == [(start, file.content[start : start + size]) for start, size in chunks]
    assert (fixed.directory / file.name).exists()
    assert reader.counts.cache_faults == 0


def test_a_journal_in_front_is_filled_from_it_and_then_does_not_need_it(tmp_path, through, new_file, relay):
    file = new_file()
    with XCache(tmp_path / "xcache", relay) as xcache:
        through(xcache.address).origin_bytes_for(file)
        reader = through(f"{tmp_path / 'cache'}+{xcache.address}")
        assert sent_for(file, reader, relay) < 2000
    assert reader.origin_bytes_for(file) == 0
    assert reader.counts.cache_faults == 0


def test_a_file_that_was_just_written_is_cached_too(fixed, through, serve, relay):
    file, reader = serve(SIZE), through(fixed.address)
    reader.origin_bytes_for(file)
    assert sent_for(file, reader, relay) < 2000


def change(file, position):
    """Change the file's content, but keep its size and modification time."""
    before = file.path.stat()
    file.content = file.content[:position] + bytes(1000) + file.content[position + 1000 :]
    file.path.write_bytes(file.content)
    os.utime(file.path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_stale_copy_is_not_served_though_only_the_change_time_says_so_nor_evicted_on_that_guess(
    either_xcache, fixed, through, new_file, relay, released
):
    file, reader = new_file(), through(either_xcache.address)
    reader.open_file(file.url)
    reader.read(0, 100_000)
    reader.close()
    released(either_xcache, file)
    change(file, 50_000)
    assert reader.origin_bytes_for(file) == SIZE
    assert ((either_xcache.directory / file.name).exists(), reader.counts.cache_faults) == (True, 1)

    released(either_xcache, file)
    change(file, 200)
    assert reader.origin_bytes_for(file) == SIZE
    # Other first bytes prove a copy stale, unless it may be another origin's file.
    assert (sent_for(file, reader, relay) < 2000) == (either_xcache is fixed)


@pytest.mark.parametrize(("position", "with_directory"), [(10, False), (50_000, True)])
def test_a_stale_copy_that_another_client_has_added_to_is_not_served(
    fixed, through, start_reader, new_file, next_second, position, with_directory
):
    file, stock = new_file(), start_reader(None)
    stock.open_file(fixed.url(file.name))
    stock.read(0, 100_000)
    change(file, position)
    next_second()
    assert stock.read(0, SIZE) != file.content
    reader = through(fixed.settings if with_directory else fixed.address)
    assert reader.origin_bytes_for(file) == SIZE
    # The stale copy could not be evicted, and its reader is not disturbed.
    assert reader.counts.cache_faults == 1
    assert len(stock.read(0, SIZE)) == SIZE


def test_a_file_that_is_replaced_while_open_is_not_mixed_with_its_successor(fixed, through, start_reader, new_file):
    file, successor, reader, stock = new_file(), new_file(), through(fixed.address), start_reader(None)
    reader.open_file(file.url)
    reader.read(0, 10_000)
    successor.path.replace(file.path)
    stock.fetch(fixed.url(file.name))
    assert reader.read(0, SIZE) == file.content


def test_a_file_that_the_origin_refuses_is_not_served_and_the_error_says_who_failed(
    fixed, through, new_file, origin, released
):
    file, reader = new_file(), through(fixed.address)
    reader.origin_bytes_for(file)
    released(origin, file)
    file.path.unlink()
    with pytest.raises(OSError, match=r"(?i)no such file.*at the origin, not the XCache"):
        reader.fetch(file.url)
    assert reader.counts.cache_faults == 0


def test_the_same_path_at_another_origin_is_another_file(
    either_xcache, through, new_file, tmp_path, next_second, relay
):
    alike, unlike, plain = new_file(), new_file(), new_file()
    plain.content = b"text" + plain.content[4:]
    plain.path.write_bytes(plain.content)
    theirs = {unlike.name: unlike.content[::-1], plain.name: plain.content[:HEAD] + bytes(SIZE - HEAD)}
    theirs[alike.name] = alike.content[:60] + b"another UUID" + alike.content[72:]
    with Origin(tmp_path / "other") as other:
        (other.directory / alike.name).parent.mkdir()
        for name, content in theirs.items():
            (other.directory / name).write_bytes(content)
        next_second()
        for reader in (through(either_xcache.address), through(either_xcache.settings)):
            for file in (alike, unlike, plain):
                reader.origin_bytes_for(file)
                same = reader.fetch(other.url(file.name)) == theirs[file.name]
                assert same
    assert sent_for(alike, reader, relay) < 2000


def test_its_origin_under_another_name_goes_direct_until_it_is_listed(fixed, through, new_file, origin, capfd):
    file = new_file(via=origin)
    through(fixed.address).origin_bytes_for(file)
    assert f"does not cache {loopback.HOST}:{origin.port}" in capfd.readouterr().err
    through(XCacheSettings(url=fixed.address, origins=[origin.url("for")])).origin_bytes_for(file)
    assert not (fixed.directory / file.name).exists()
    through(XCacheSettings(url=fixed.address, origins=[origin.url("for xcache")])).origin_bytes_for(file)
    assert (fixed.directory / file.name).exists()


def test_the_settings_can_say_which_kind_it_is(either_xcache, through, new_file):
    file = new_file()
    through(either_xcache.settings.model_copy(update={"forwarding": either_xcache.forwarding})).origin_bytes_for(file)
    assert (either_xcache.directory / file.name).exists()


def test_a_query_that_may_choose_content_goes_direct_and_a_token_stays_away_from_it(fixed, through, new_file):
    file, reader = new_file(), through(fixed.address)
    assert reader.fetch(f"{file.url}?version=2") == file.content
    assert not (fixed.directory / file.name).exists()
    assert reader.fetch(f"{file.url}?authz=SECRET") == file.content
    assert (fixed.directory / file.name).exists()


@pytest.mark.parametrize("name", ["{}.cinfo", "./{}", "{}" + "n" * 245])
def test_a_name_that_it_cannot_store_as_such_goes_direct(fixed, through, origin, relay, name):
    name = name.format(f"odd-{len(name)}")
    (origin.directory / name).write_bytes(bytes(5000))
    reader = through(fixed.address)
    assert reader.fetch(relay.url(name)) == bytes(5000)
    assert not (fixed.directory / name).exists()
    assert reader.counts.cache_faults == 0


def test_a_write_goes_direct_and_the_next_read_sees_it(fixed, through, new_file):
    file, reader = new_file(), through(fixed.address)
    reader.origin_bytes_for(file)

    def opened():
        with suppress(OSError):  # the origin refuses a writer until the XCache has closed its own handle
            reader.open_file(file.url, "UPDATE", name := uuid.uuid4().hex)
            return name

    handle = until(opened, 60)
    reader.write(9000, b"new", handle)
    reader.close(handle)
    file.content = file.content[:9000] + b"new" + file.content[9003:]
    assert file.path.read_bytes() == file.content
    assert reader.origin_bytes_for(file) == SIZE


def test_reads_go_direct_when_it_dies_and_through_it_again_once_it_is_back(tmp_path, through, new_file, relay, capfd):
    file, later = new_file(), new_file()
    with XCache(tmp_path / "xcache", relay) as xcache:
        reader = through(xcache.address)
        reader.open_file(file.url)
        reader.read(0, 10_000)
        xcache.stop()
        assert reader.read(0, SIZE) == file.content
        assert reader.counts.cache_faults == 1
        assert reader.origin_bytes_for(later) == SIZE
        assert reader.counts.cache_faults == 2
        assert capfd.readouterr().err.count(f"the XCache {xcache.address} does not answer") == 1
        xcache.start()
        while not (xcache.directory / later.name).exists():
            time.sleep(0.2)
            reader.origin_bytes_for(later)


def test_only_the_first_read_waits_for_one_that_falls_silent(fixed, through, new_file):
    file = new_file()
    with Relay(fixed) as link:
        address = f"root://{loopback.HOST}:{link.port}"
        reader = through(address, variables={"XRD_STREAMTIMEOUT": "1", "XRD_CONNECTIONWINDOW": "1"})
        reader.open_file(file.url)
        reader.read(0, 10_000)
        os.kill(link.pid, signal.SIGSTOP)
        assert reader.read(0, SIZE) == file.content
        # If each of these waited too, the test would pass its time limit.
        for _ in range(300):
            reader.origin_bytes_for(file)
        assert reader.counts.cache_faults == 301
        assert reader.finish() == 0


def test_a_failed_read_says_that_it_was_the_origin(fixed, through, new_file, origin):
    with Relay(origin) as link:
        file = new_file(via=link)
        reader = through(fixed.address)
        reader.open_file(file.url)
    with pytest.raises(OSError, match="at the origin, not the XCache"):
        reader.read(0, SIZE)


def test_prepare_refuses_a_server_that_is_no_cache_and_accepts_one_that_is_down(either_xcache, origin, caplog):
    spec.prepare(spec.resolve(either_xcache.address))
    with pytest.raises(CacheError, match="does not say which origin"):
        spec.prepare(spec.resolve(origin.url("")))
    with Relay(origin) as gone:
        pass
    spec.prepare(spec.resolve(gone.url("")))
    assert "does not answer" in caplog.text


@pytest.mark.parametrize("typed", ["root://Cache.org", "root://cache.org:1094/", " root://cache.org:1094// "])
def test_an_address_has_one_spelling(typed):
    assert str(spec.resolve(typed)) == "root://cache.org:1094"


@pytest.mark.parametrize(
    "typed",
    ["root://", "root://me:SECRET@cache", "root://cache?authz=SECRET", "root://cache:99999", "root://cache//SECRET"],
)
def test_a_bad_address_is_refused_without_being_shown(typed):
    with pytest.raises(CacheError, match="root://host:port") as refusal:
        spec.resolve(typed)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    ("one", "other", "collide"),
    [("", "", True), ("//store", "", True), ("//store/a", "//store//a/b/", True), ("//store", "//stored", False)],
)
def test_origins_that_could_collide_are_refused(one, other, collide):
    values = {"url": "root://cache", "origins": [f"root://a{one}", f"root://b{other}"]}
    if collide:
        with pytest.raises(InputError, match="could collide"):
            XCacheSettings.checked(values)
    else:
        assert XCacheSettings.checked(values).origins == ("root://a:1094//store/", "root://b:1094//stored/")
