"""Analyses through a real redirector, with users' defaults."""

import itertools
import os
import threading

import pytest

import hepdeck
from hepdeck_testbed.datasets.copies import with_corrupt_baskets
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

ENTRIES = 20_000
TOTAL = sum(range(ENTRIES))
_numbers = itertools.count()


@pytest.fixture(scope="module")
def origin(hosts, tmp_path_factory):
    with Origin(tmp_path_factory.mktemp("origin")) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(federation, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HEPDECK_REUSE", "HEPDECK_WARM_UP"):
            patch.delenv(name)
        with hepdeck.start("local", workers=2, cache=tmp_path_factory.mktemp("cache")) as running:
            yield running


@pytest.fixture(scope="module")
def write_file(root, origin):
    """Returns the content of a new file with x = first, first + 1, ..."""

    def write(first=0, *, ntuple=False):
        options = root.RDF.RSnapshotOptions()
        options.fAutoFlush, options.fCompressionAlgorithm = 2500, root.RCompressionSetting.EAlgorithm.kZLIB
        options.fCompressionLevel = 5
        if ntuple:
            options = root.RDF.RSnapshotOptions()
            options.fOutputFormat = root.RDF.ESnapshotOutputFormat.kRNTuple
        path = origin.directory / "new.root"
        frame = (
            root.RDataFrame(ENTRIES)
            .Define("x", f"int({first} + rdfentry_)")
            .Define("y", "gRandom->Integer(1 << 20) * 1.")
        )
        frame.Snapshot("t", str(path), ["x", "y"], options)
        return path.read_bytes()

    return write


@pytest.fixture
def put(federation):
    def put(content, **where):
        federation.put(name := f"analysis-{next(_numbers)}.root", content, **where)
        return name

    return put


def total(cluster, files, **options):
    return cluster.RDataFrame("t", files, **options).Filter("y >= 0").Sum("x").GetValue()


def only_at(federation, host):
    return federation.speaking("b" if host == "a" else "a", errors={"open": (3012, "Go to the other server")})


@pytest.mark.parametrize("ntuple", [False, True])
def test_bytes_and_results_are_shared_by_replicas_names_and_protocols(
    cluster, federation, origin, write_file, put, ntuple
):
    names = [put(write_file(ntuple=ntuple)) for _ in range(4)]
    for name in names:
        (origin.directory / name).write_bytes((federation.folder("a") / name).read_bytes())
    with only_at(federation, "a"):
        assert total(cluster, list(map(federation.url, names))) == 4 * TOTAL
    ways = [federation.url, lambda name: federation.url(name, "alias"), origin.http_url]
    with only_at(federation, "b"):
        for way in [*ways, lambda name: origin.http_url(name).replace("http", "dav")]:
            assert total(cluster, list(map(way, names)), reuse=False) == 4 * TOTAL
            assert cluster.last_run.hit_rate >= 0.99
            assert total(cluster, list(map(way, names))) == 4 * TOTAL
            assert cluster.last_run.reuse.from_results == cluster.last_run.chunks


def test_a_copy_that_is_changed_in_place_gets_no_other_copys_results(cluster, federation, write_file, put):
    name = put(write_file())
    for host in "ab":
        total(cluster, federation.url(name, host))
    assert cluster.last_run.reuse.from_results == 1
    os.utime(federation.folder("b") / name, (10**9, 10**9))
    assert total(cluster, federation.url(name, "b")) == TOTAL
    assert (cluster.last_run.reuse.from_results, cluster.last_run.hit_rate < 0.5) == (0, True)


def with_a_flipped_byte(content):
    middle = len(content) * 5 // 8
    return content[:middle] + bytes([content[middle] ^ 0xFF]) + content[middle + 1 :]


@pytest.mark.parametrize("damage", ["baskets", "pages", "keys"])
def test_a_corrupt_replica_is_passed_over_and_spoils_no_good_one(cluster, federation, write_file, put, damage):
    good = write_file(ntuple=damage == "pages")
    bad = {
        "baskets": lambda: with_corrupt_baskets(good, "t", "y"),
        "pages": lambda: with_a_flipped_byte(good),
        "keys": lambda: good.replace(b"\x05TTree\x01t", b"\x05TTree\x01u"),
    }[damage]()
    first, *names = put(write_file(ntuple=damage == "pages")), put(good, hosts=("b",)), put(good, hosts=("b",))
    for name in names:
        federation.put(name, bad, ("a",))
    for files in ([names[0]], [first, names[0]]):  # the kernel opens the first file
        cluster.cache.evict(pattern="*")
        with pytest.raises(hepdeck.Error, match=names[0]):
            total(cluster, [federation.url(name, "a") for name in files], reuse=False)
        assert total(cluster, [federation.url(name, "b") for name in files], reuse=False) == len(files) * TOTAL

    cluster.cache.evict(pattern="*")
    files = [federation.url(first), tuple(federation.url(names[1], host) for host in "ab")]
    assert total(cluster, files, on_bad_file="skip", reuse=False) == 2 * TOTAL
    assert cluster.last_run.skipped == ()


def test_a_file_with_several_urls_is_read_from_one_that_works(cluster, federation, origin, root, write_file, put):
    name = put(content := write_file(), hosts=("a",))
    (origin.directory / name).write_bytes(content)
    replicas = (federation.url(name, "b"), f"root://a.test:9//{name}", origin.http_url(name))
    frame = cluster.RDataFrame("t", [replicas], npartitions=4)
    is_named = f'rdfsampleinfo_.Contains("root://{{}}.test//store/{name}")'  # ROOT leaves out the default port
    for each, host in [(frame, "b"), (root.RDataFrame("t", federation.url(name, "a")), "a")]:
        assert each.DefinePerSample("named", is_named.format(host)).Filter("named").Sum("x").GetValue() == TOTAL
    with pytest.raises(hepdeck.Error, match=r"no such file.*a\.test:9"):
        cluster.RDataFrame("t", [replicas[:2]], on_bad_file="skip")


def test_no_run_mixes_two_versions(cluster, federation, write_file, put):
    name = put(write_file(), hosts=("a",))
    federation.put(name, write_file(ENTRIES), ("b",))
    frame = cluster.RDataFrame("t", federation.url(name), npartitions=8, reuse=False)
    telemetry = Telemetry(cluster.name)

    def change_servers():
        with only_at(federation, "a"):
            until(telemetry.tasks)
        with only_at(federation, "b"):
            until(lambda: cluster.last_run and cluster.last_run.id == telemetry.tasks()[0].run)

    slow = frame.Define("slowly", "if (x % 2500 == 0) gSystem->Sleep(400); return x;").Sum("slowly")
    (changing := threading.Thread(target=change_servers)).start()
    with pytest.raises(hepdeck.Error, match="its replicas differ"):
        slow.GetValue()
    changing.join()


def test_skip_takes_no_outage_for_a_bad_file(cluster, federation, write_file, put):
    files = [federation.url(put(write_file(), hosts=(host,))) for host in "ba"]
    assert total(cluster, files) == 2 * TOTAL
    with federation.killed("a"):
        with pytest.raises(hepdeck.Error, match=r"(?s)No servers.*on_unavailable_file"):
            total(cluster, files, on_bad_file="skip", reuse=False)
        assert cluster.last_run.retries > 0
        assert total(cluster, files, on_unavailable_file="skip") == TOTAL
        assert [each.url for each in cluster.last_run.skipped] == files[1:]
    assert total(cluster, files) == 2 * TOTAL


def test_a_run_names_the_server_that_it_waits_for(cluster, federation, write_file, put, capsys):
    frame = cluster.RDataFrame("t", federation.url(put(write_file()), "a"), reuse=False)
    with federation.speaking("a", delay=9, delayed=["open"]):
        assert frame.Sum("x").GetValue() == TOTAL
    assert "waiting for a.test:1094" in capsys.readouterr().err


def test_a_first_file_without_events_or_branches_is_passed_over(cluster, federation, origin, root, write_file, put):
    with root.TFile(str(path := origin.directory / "empty.root"), "RECREATE"):
        root.TTree("t", "").Write()
    files = [federation.url(put(content)) for content in (path.read_bytes(), write_file())]
    assert total(cluster, files) == TOTAL
    assert cluster.RDataFrame("t", files).Filter("x < 0").Count().GetValue() == 0
    assert cluster.RDataFrame("t", files[:1]).Count().GetValue() == 0
