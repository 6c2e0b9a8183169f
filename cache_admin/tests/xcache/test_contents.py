import json
import subprocess
import threading
import time

import pytest

from hepdeck_cache.xcache import cinfo, monitoring
from hepdeck_cache.xcache import tier as xcache
from hepdeck_model.contents import CachedFile
from hepdeck_model.errors import CacheError, UnsupportedError
from hepdeck_model.tiers.xcache import XCacheSettings
from hepdeck_testbed.network import loopback
from hepdeck_testbed.processes.confine import find_program
from hepdeck_testbed.services.xcache import XCache

# Reads, and the blocks of 4096 bytes that they touch in a file of 200,000.
CHUNKS = [(0, 10), (4000, 200), (40_960, 4096), (199_990, 10)]
RANGES = [(0, 8192), (40_960, 45_056), (196_608, 200_000)]
CACHED = 8192 + 4096 + 3392


@pytest.fixture
def fill(start_reader, new_file, released):
    """Reads CHUNKS of a new file through a running XCache, and waits for its record."""
    stock = start_reader(None)

    def read(server, file=None):
        file = file or new_file()
        stock.open_file(server.url(file.name))
        stock.vector_read(CHUNKS)
        stock.close()
        released(server, file)
        return file

    return read


def test_a_file_is_listed_under_its_origins_url_with_the_blocks_that_were_read(either_xcache, fill):
    tier = xcache.XCache(either_xcache.settings)
    older, file = fill(either_xcache), fill(either_xcache)
    listed = tier.file(file.url)
    assert (listed.url, listed.size, listed.bytes_cached, listed.hits) == (file.url, 200_000, CACHED, 0)
    assert not listed.orphan
    assert tier.ranges(listed) == RANGES
    fill(either_xcache, older)
    assert [(each.url, each.hits) for each in tier.files()][:2] == [(older.url, 1), (file.url, 0)]
    assert tier.file(f"{file.url}?authz=token") == listed
    assert tier.file(f"{file.url}?version=2") is None
    assert tier.file(loopback.root_url(1, file.name)) is None
    assert tier.file(f"{file.url}-absent") is None


def test_the_record_reads_as_xrdpfc_print_shows_it(fixed, fill):
    record = fixed.directory / f"{fill(fixed, fill(fixed)).name}.cinfo"
    printed = json.loads(subprocess.check_output([find_program("xrdpfc_print"), "-j", "-v", record]))
    info = cinfo.parse(record.read_bytes())
    assert (info.size, info.block_size) == (printed["file_size"], printed["buffer_size"])
    assert (time.ctime(info.created), info.access_count) == (printed["created"], printed["n_acc_total"])
    assert [block for block in range(49) if info.bitmap >> block & 1] == [
        block for block, held in enumerate(printed["block_array"]) if held
    ]
    assert [(each.opens, each.bytes_hit, each.bytes_missed, each.bytes_bypassed) for each in info.accesses] == [
        (each["n_ios"], each["B_hit"], each["B_miss"], each["B_bypass"]) for each in printed["accesses"]
    ]


def test_without_a_list_of_origins_the_server_is_asked(fixed, forwarding, fill):
    file = fill(fixed)
    tier = xcache.XCache(XCacheSettings(url=fixed.address, directory=str(fixed.directory)))
    assert tier.file(file.url).url == file.url
    fill(forwarding, file)
    tier = xcache.XCache(XCacheSettings(url=forwarding.address, directory=str(forwarding.directory)))
    with pytest.raises(UnsupportedError, match="whose file"):
        tier.file(file.url)
    assert tier.file(next(tier.files()).url).url == f"{forwarding.address}//{file.name}"


def test_orphans_are_flagged_and_can_be_evicted(tmp_path, relay, fill):
    with XCache(tmp_path / "xcache", relay) as server:
        tier = xcache.XCache(server.settings)
        intact, no_data, no_record, torn, short, newer = (server.directory / fill(server).name for _ in range(6))
        no_data.unlink()
        no_record.with_suffix(".root.cinfo").unlink()
        torn.with_suffix(".root.cinfo").write_bytes(intact.with_suffix(".root.cinfo").read_bytes()[:-1])
        short.write_bytes(bytes(100))
        newer.with_suffix(".root.cinfo").write_bytes(b"\5\0\0\0")
        listed = {each.url.rpartition("/")[2]: (each.orphan, each.bytes_cached) for each in tier.files()}
        orphans = {path.name: (True, 0) for path in (no_data, no_record, torn, short)}
        assert listed == {intact.name: (False, CACHED), newer.name: (False, 0)} | orphans
        on_disk = sum(path.stat().st_blocks * 512 for path in intact.parent.iterdir())
        assert (tier.usage().files, tier.usage().bytes_used) == (6, on_disk)
        for each in tier.files():
            if each.orphan:
                assert "of no use" in tier.verify(each).problem
                tier.evict(each)
        assert {path.name.removesuffix(".cinfo") for path in intact.parent.iterdir()} == {intact.name, newer.name}


def test_eviction_goes_through_the_server_and_needs_no_directory(either_xcache, fill):
    tier, file = xcache.XCache(either_xcache.settings), fill(either_xcache)
    listed = tier.file(file.url)
    tier.evict(listed)
    assert tier.file(file.url) is None
    tier.evict(listed)
    fill(either_xcache, file)
    remote = xcache.XCache(either_xcache.settings.model_copy(update={"directory": None}))
    remote.evict(CachedFile(url=file.url, size=None, bytes_cached=0, kind="xcache", key=""))
    assert tier.file(file.url) is None
    assert file.path.read_bytes() == file.content


def test_verify_compares_with_the_origin(fixed, fill, origin, released):
    tier, file = xcache.XCache(fixed.settings), fill(fixed)
    listed = tier.file(file.url)
    verdict = tier.verify(listed)
    assert (verdict.bytes_checked, verdict.bytes_damaged, verdict.problem) == (CACHED, 0, None)
    with (fixed.directory / file.name).open("r+b") as copy:
        copy.seek(199_000)
        copy.write(b"damage")
    assert tier.verify(listed).bytes_damaged == 3392
    file.path.write_bytes(b"shorter")
    assert tier.verify(listed).bytes_damaged == CACHED
    released(origin, file)
    file.path.unlink()
    with pytest.raises(CacheError, match=r"The origin: .*no such file"):
        tier.verify(listed)


def test_what_it_cannot_do_says_so(tmp_path):
    bare = xcache.XCache(XCacheSettings(url="root://127.0.0.2:1"))
    for operation in (bare.files, bare.usage, lambda: bare.file("root://origin//file")):
        with pytest.raises(UnsupportedError, match="unless its directory"):
            operation()
    with pytest.raises(UnsupportedError, match="cannot pin"):
        bare.pin("root://origin//file")
    elsewhere = xcache.XCache(XCacheSettings(url="root://127.0.0.2:1", directory=str(tmp_path / "absent")))
    with pytest.raises(CacheError, match="on this host: No such file"):
        elsewhere.files()


def test_the_monitoring_stream_agrees_with_what_the_origin_sent(tmp_path, relay, fill, new_file, eventually):
    path, stop, file = tmp_path / "statistics", threading.Event(), new_file()
    with (
        monitoring.Collector(path, loopback.HOST, 0) as collector,
        XCache(tmp_path / "xcache", relay, collector=collector.port) as server,
    ):
        serving = threading.Thread(target=collector.serve, args=[stop])
        serving.start()
        try:
            before = relay.bytes_from_origin
            for closes in (1, 2, 3):
                fill(server, file)
                eventually(lambda closes=closes: collector.totals.closes == closes)
        finally:
            stop.set()
            serving.join()
    usage = xcache.XCache(XCacheSettings(url=server.address, statistics=str(path))).usage()
    asked = sum(size for _, size in CHUNKS)
    assert (usage.bytes_missed, usage.bytes_hit) == (asked, 2 * asked)
    assert collector.totals.bytes_stored == CACHED
    assert CACHED < relay.bytes_from_origin - before < CACHED + 1000


def datagram(number, *names):
    header = f'{{"code":"g","pseq":{number:3},"stod":1,"sid":2,"gs":{{"type":"C","tbeg":1,"tend":1}}}}'
    closes = [f'{{"event":"file_close","lfn":"{name}","size":9,"b_hit":5,"b_miss":2,"b_bypass":1}}' for name in names]
    return "\n".join([header, *closes]).encode() + b"\0"


def test_the_collector_copes_with_odd_names_noise_loss_and_a_restart(tmp_path):
    path = tmp_path / "statistics"
    with monitoring.Collector(path, loopback.HOST, 0) as collector:
        with pytest.raises(CacheError, match="Another collector"):
            monitoring.Collector(path, loopback.HOST, 0)
        for each in (datagram(998, 'a"b', 'c","b_hit":900,"x":"'), b"\xff{", b"", datagram(2, "d"), datagram(2, "d")):
            collector.add_datagram(each)
    with monitoring.Collector(path, loopback.HOST, 0) as collector:
        collector.add_datagram(datagram(7, "e"))
    assert monitoring.read(path) == monitoring.Totals(closes=4, bytes_hit=20, bytes_missed=12, datagrams_lost=3)


@pytest.mark.parametrize("text", ["my notes", "{}", '{"version": 2, "closes": 1}'])
def test_the_collector_leaves_a_file_that_is_not_its_own_untouched(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(CacheError, match=r"is not a file that|newer hepdeck"):
        monitoring.Collector(tmp_path / "file", loopback.HOST, 0)
    assert (tmp_path / "file").read_text() == text
