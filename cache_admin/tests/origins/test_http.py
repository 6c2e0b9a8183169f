"""Reads http:// files through the plug-in, from real xrootd and from servers that answer ranges in other ways."""

import json
import os
import random
import signal
import socket
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from hepdeck_cache import counters, plugin, spec
from hepdeck_cache.journal.addresses import address_of
from hepdeck_cache.reading.uproot_source import PluginSource
from hepdeck_engine.read_errors import ReadError
from hepdeck_testbed.network.loopback import HOST
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.waiting import until

SCATTERED = [(start, 700) for start in range(1000, 2_900_000, 6000)]


def read_scattered(reader, url, content, chunks=SCATTERED):
    reader.open_file(url)
    same = reader.vector_read(chunks) == [(start, content[start : start + size]) for start, size in chunks]
    reader.close()
    assert same


def test_xrootd_sends_only_what_is_missing_and_a_change_is_noticed(reader, serve, relay):
    file = serve(3_000_000, "a b+c")
    url = relay.http_url(file.path.name.replace("+", "%2B"))
    read_scattered(reader, url, file.content, SCATTERED[::2])
    read_scattered(reader, url, file.content)
    assert reader.counts.bytes_from_origin == 700 * len(SCATTERED)
    before = relay.bytes_from_origin
    read_scattered(reader, url, file.content)
    assert relay.bytes_from_origin - before < 4000

    # Size and first bytes stay, and xrootd sends neither ETag nor Last-Modified.
    changed = file.content[:300] + file.content[:299:-1]
    file.path.write_bytes(changed)
    os.utime(file.path, (1, 1))
    read_scattered(reader, url, changed)


def test_hundreds_of_pieces_take_a_few_requests_and_kept_connections(reader, web):
    read_scattered(reader, web.url, web.content)
    assert len(web.seen) == 2 + 3
    assert len(set(web.requests)) <= 3


RANGE_ANSWERS = {
    "one range or the whole file": lambda spans: spans if len(spans) == 1 else [],
    "only the first range": lambda spans: spans[:1],
    "short ranges": lambda spans: [(start, min(stop, start + 400)) for start, stop in spans[:1]],
    "reversed": lambda spans: spans[::-1],
    "merged": lambda spans: spans and [(spans[0][0], spans[-1][1])],
    "no ranges": lambda _: [],
}


def test_any_way_of_answering_ranges_gives_the_right_bytes(reader, start_web):
    chunks = [(0, 10), *SCATTERED[::20], (2_999_000, 1000)]
    for choose in RANGE_ANSWERS.values():
        for has_etag in (True, False):
            web = start_web()
            web.choose, web.has_etag = choose, has_etag
            before = reader.counts
            read_scattered(reader, web.url, web.content, chunks)
            web.seen.clear()
            read_scattered(reader, web.url, web.content, chunks)
            counts = reader.counts.minus(before)
            assert counts.bytes_from_origin == counts.bytes_from_cache == sum(size for _, size in chunks)
            assert len(web.seen) <= 7  # the sample


def test_near_pieces_share_a_request_where_each_takes_one(reader, web):
    web.choose = RANGE_ANSWERS["one range or the whole file"]
    read_scattered(reader, web.url, web.content, [(start, 1000) for start in range(1000, 301_000, 1500)])
    assert len(web.seen) <= 7
    assert reader.counts.bytes_from_origin == 200_000
    assert 99_000 <= reader.counts.bytes_unused <= 99_500


def test_a_server_without_ranges_sends_the_file_once(reader, web):
    web.choose, web.tells_length = RANGE_ANSWERS["no ranges"], False
    reader.open_file(web.url)
    ranges = [(start, 100) for start in range(0, 3_000_000, 100_000)]
    assert reader.read_at_once(ranges) == [web.content[start : start + 100] for start, _ in ranges]
    assert len(web.seen) == 2


@pytest.mark.parametrize("has_etag", [True, False])
def test_a_file_replaced_while_open_fails_the_read_and_is_worth_a_retry(reader, start_web, has_etag):
    for choose in (lambda spans: spans, RANGE_ANSWERS["only the first range"], RANGE_ANSWERS["no ranges"]):
        web = start_web()
        web.choose, web.has_etag = choose, has_etag
        reader.open_file(web.url, name=web.url)
        web.content = random.Random(1).randbytes(len(web.content))
        for _ in range(2):
            with pytest.raises(OSError, match="changed while") as caught:
                reader.read(5000, 100, name=web.url)
        assert ReadError(str(caught.value)).fault == "origin"
        read_scattered(reader, web.url, web.content, [(5000, 100)])


def test_small_and_empty_files_and_reads_at_the_end(reader, web):
    for size in (0, 1, 1024, 1025):
        web.content = bytes(range(256)).ljust(size)[:size]
        reader.open_file(web.url)
        assert (reader.size(), reader.read(0, 2000), reader.read(size, 10)) == (size, web.content, b"")
        reader.close()


def test_errors_name_their_cause_and_no_cached_byte_passes_a_refusal(start_reader, cache, web):
    reader = start_reader(replace(cache, offline=True))
    reader.fetch(web.url)
    for status, fault in {
        401: None,
        403: None,
        400: None,
        404: "file",
        410: "file",
        429: "origin",
        500: "origin",
    }.items():
        web.intercept = lambda _, status=status: (status, {}, b"about ?authz=hush")
        with pytest.raises(OSError, match=f"HTTP {status}") as caught:
            reader.open_file(web.url + "?authz=hush", name=status)
        assert ReadError(str(caught.value)).fault == fault
        assert "hush" not in str(caught.value)


def test_a_silent_server_times_out(start_reader):
    reader = start_reader(variables={"XRD_STREAMTIMEOUT": "1"})
    with socket.create_server((HOST, 0)) as silent, pytest.raises(OSError, match="cannot be reached") as caught:
        reader.open_file(f"http://{HOST}:{silent.getsockname()[1]}/a")
    assert ReadError(str(caught.value)).fault == "origin"


def test_offline_serves_what_is_cached_and_says_what_is_not(reader, start_reader, cache, web):
    link = web.url.replace("file.root", "download?token=")
    for url in (web.url, link + "1"):
        read_scattered(reader, url, web.content, [(1000, 50)])
    web.stop()
    with pytest.raises(OSError, match="cannot be reached"):
        reader.open_file(web.url)

    offline = start_reader(replace(cache, offline=True))
    with pytest.raises(OSError, match="cannot be reached"):
        offline.open_file(link + "2", name="another file, perhaps")
    offline.open_file(web.url)
    assert offline.read(1000, 50) == web.content[1000:1050]
    assert offline.counts.opens_unchecked == 1
    with pytest.raises(OSError, match="origin is down, and 1 bytes"):
        offline.read(1000, 51)


def test_with_the_cache_off_bytes_are_counted(start_reader, web):
    reader = start_reader(spec.resolve("off"))
    for _ in range(2):
        read_scattered(reader, web.url, web.content, [(0, 10), (1000, 90)])
    assert (reader.counts.bytes_from_origin, reader.counts.bytes_from_cache) == (200, 0)


def test_a_forked_child_reads_on(reader, web, tmp_path):
    reader.open_file(web.url)
    reader.read_in_child(web.url, 1000, 10, tmp_path / "out")
    same = (tmp_path / "out").read_bytes() == web.content[1000:1010] + web.content
    assert same
    assert reader.finish() == 0


def test_xrootd_gives_pieces_larger_than_its_own_vector_reads(reader, serve, relay):
    file = serve(20_000_000)
    read_scattered(reader, relay.http_url(file.path.name), file.content, [(1000, 9_000_000), (10_000_000, 10_000_000)])


def test_a_busy_server_is_asked_again_when_it_says(reader, web):
    answers = [(429, {"Retry-After": "1"}), (503, {"Retry-After": formatdate(time.time() + 2, usegmt=True)})]
    web.intercept = lambda _: answers.pop(0) if answers else None
    assert reader.fetch(web.url) == web.content
    web.intercept = lambda _: (429, {"Retry-After": "3600"})
    with pytest.raises(OSError, match="HTTP 429"):
        reader.fetch(web.url)


@pytest.mark.slow
def test_a_slow_server_is_waited_for_and_a_frozen_one_is_not(start_reader, start_web, origin, serve):
    patient, other = (start_reader(variables={"XRD_CONNECTIONWINDOW": "1"}) for _ in range(2))
    web, pauses = start_web(), [9]
    web.intercept = lambda _: time.sleep(pauses.pop()) if pauses else None
    patient.ask("open_file", web.url)
    with Relay(origin) as link:
        other.open_file(link.http_url(serve(10_000).path.name))
        os.kill(link.pid, signal.SIGSTOP)
        with pytest.raises(OSError, match="cannot be reached"):
            other.read(5000, 10)
    assert patient.answer() is None


def test_a_connection_to_one_of_dcaches_pools_ends_with_the_file(reader, start_web):
    door, pool = start_web(), start_web()
    door.intercept = lambda _: (302, {"Location": f"{pool.url}?dcache-http-uuid={len(door.seen)}"})
    reader.open_file(door.url)
    for start in range(10_000, 90_000, 10_000):
        assert reader.read(start, 100) == pool.content[start : start + 100]
    assert len(door.seen) <= 2
    reader.close()
    until(lambda: all(request.connection.fileno() < 0 for request in pool.requests), 30)


def test_webdavs_and_pelicans_urls_are_read_by_https_and_cached(start_web, authority, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
    federation, director, server, no_federation = (start_web(authority.server()) for _ in range(4))
    no_federation.intercept = lambda _: (404,)
    description = json.dumps({"director_endpoint": director.url.removesuffix("/file.root")}).encode()
    federation.intercept = lambda got: (200, {}, description) if got.path.endswith("/pelican-configuration") else (404,)
    director.intercept = lambda _: (307, {"Location": server.url})
    urls = [server.url, server.url.replace("https", "davs"), federation.url.replace("https", "pelican")]
    with plugin.reading_through(cache, tmp_path / "counters"):
        for url in urls * 2:
            with PluginSource(url) as source:
                assert source.chunk(5000, 6000).raw_data.tobytes() == server.content[5000:6000]
        with pytest.raises(OSError, match="is no Pelican federation"):
            PluginSource(no_federation.url.replace("https", "pelican")).chunk(0, 1)
    assert counters.read(tmp_path / "counters").bytes_from_origin == 2000
    assert address_of("osdf:///a/b.root") == address_of("pelican://osg-htc.org/a/b.root")
