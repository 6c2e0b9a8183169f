"""Slow, dead, overloaded and outdated data servers."""

import pytest

from hepdeck_cache import counters, spec
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

SCATTERED = [(start, 100) for start in range(2000, 200_000, 1000)]


def open_at_a(reader, federation, file):
    with federation.speaking("b", errors={"open": (3012, "Go to the other server")}):
        reader.open_file(file.url)
    assert "open" in federation.take_requests("a")


def reads_right(reader, file):
    return reader.vector_read(SCATTERED) == [(start, file.content[start : start + size]) for start, size in SCATTERED]


@pytest.mark.parametrize("error", [(3024, "Too busy"), (3005, "Pool is disabled"), (3007, "Input/output error")])
def test_a_refused_read_goes_to_the_other_replica_and_is_not_repeated(federation, file, reader, error):
    open_at_a(reader, federation, file)
    with federation.speaking("a", errors={"readv": error, "read": error}):
        assert reads_right(reader, file)
    assert [name for name in federation.take_requests("a") if name != "other"] in (["readv"], ["readv", "stat"])


def test_a_vector_read_that_is_too_long_for_a_server_is_split(federation, file, reader):
    open_at_a(reader, federation, file)
    with federation.speaking("a", errors={"readv": (3002, "Read vector is too long")}):
        assert reads_right(reader, file)
    assert federation.take_requests("a").count("read") == len(SCATTERED)


def test_after_a_server_is_killed_only_the_same_version_is_read(federation, put, new_content, start_reader, cache):
    readers = [start_reader(each) for each in (cache, cache, spec.resolve("off"))]
    same, *outdated = files = [put(federation) for _ in readers]
    for reader, file in zip(readers, files, strict=True):
        if file != same:
            federation.put(file.name, new_content(), ("b",))
        open_at_a(reader, federation, file)
    with federation.killed("a"):
        assert reads_right(readers[0], same)
        for reader in readers[1:]:
            with pytest.raises(OSError, match=r"b\.test.*another version"):
                reader.vector_read(SCATTERED)
    assert readers[1].fetch(federation.url(outdated[0].name, "a")) == outdated[0].content


def test_a_frozen_server_is_left_for_the_other_in_a_read_and_in_an_open(federation, file, reader, start_reader):
    other = start_reader(variables={"XRD_CONNECTIONWINDOW": "2"})
    open_at_a(other, federation, file)
    open_at_a(reader, federation, file)
    with federation.frozen("a"):
        reader.ask("vector_read", SCATTERED)
        for _ in range(3):
            other.ask("fetch", file.url)
        assert until(lambda: counters.awaited_server(reader.counters_path)) == "a.test:1094"
        assert [other.answer() for _ in range(3)] == [file.content] * 3
        assert reader.answer()[-1][1] == file.content[SCATTERED[-1][0] :][:100]


def test_a_server_that_takes_twenty_seconds_is_waited_for_and_named(federation, file, start_reader):
    opening, reading = start_reader(spec.resolve("off")), start_reader()
    url = federation.url(file.name, "a")
    reading.open_file(url)
    federation.take_requests("a")
    with federation.speaking("a", delay=20):
        opening.ask("open_file", url)
        reading.ask("read", 5000, 100)
        for each in (opening, reading):
            assert until(lambda: counters.awaited_server(each.counters_path)) == "a.test:1094"  # noqa: B023
    assert (opening.answer(), reading.answer()) == (None, file.content[5000:5100])
    requests = federation.take_requests("a")
    assert (requests.count("open"), requests.count("read")) == (1, 1)
