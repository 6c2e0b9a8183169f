"""Whole runs through the journal cache, checked against the relay's own count of bytes."""

import json
from pathlib import Path

import pytest
import uproot

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.records import TaskRecord
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until

pytestmark = pytest.mark.slow

ENTRIES = 100_000
# Logging in, opening, and the file's first bytes, which the origin must show at every open.
PROTOCOL_BYTES_PER_FILE = 4000


def column_bytes(path, column):
    with uproot.open(path) as file:
        if file.classname_of("t") == "TTree":
            return file["t"][column].compressed_bytes
        ntuple = file["t"]
        index = next(record.idx for record in ntuple.column_records if record.field_id == ntuple[column].field_id)
        return sum(page.locator.num_bytes for cluster in ntuple.page_link_list for page in cluster[index].pages)


@pytest.fixture
def large_files(write_file, ntuple):
    return [write_file(first, ENTRIES, ntuple=ntuple, cluster=25_000) for first in (0, ENTRIES)]


def test_a_new_column_is_all_that_is_fetched(cluster, origin, relay, large_files):
    urls = [relay.url(name) for name in large_files]
    cluster.RDataFrame("t", urls).Sum("y").GetValue()
    before = relay.bytes_from_origin

    cluster.RDataFrame("t", urls).Define("both", "y + z").Sum("both").GetValue()

    z_bytes = sum(column_bytes(origin.directory / name, "z") for name in large_files)
    # Not all of z: ROOT reads across small gaps in an RNTuple, so a few of its pages came with y.
    assert 0.9 * z_bytes <= cluster.last_run.bytes_from_origin <= relay.bytes_from_origin - before
    assert relay.bytes_from_origin - before <= z_bytes + 2 * PROTOCOL_BYTES_PER_FILE


def test_files_that_were_opened_ahead_are_read_as_they_are_now(root, cluster, origin, relay, write_file, ntuple):
    names = [write_file(first, ntuple=ntuple) for first in range(8)]

    def checked_bytes(column):
        local = root.RDataFrame("t", [str(origin.directory / name) for name in names]).Sum(column).GetValue()
        assert cluster.RDataFrame("t", list(map(relay.url, names))).Sum(column).GetValue() == pytest.approx(
            local, rel=1e-12
        )
        return cluster.last_run.bytes_checked

    checked_bytes("x")
    assert checked_bytes("x") <= 8 * 1216  # one fingerprint of each file
    checked_bytes("y")
    write_file(1000, ntuple=ntuple, name=names[3])
    checked_bytes("x")


def test_a_restarted_cluster_of_another_size_reads_nothing_from_the_origin(origin, relay, write_file, tmp_path):
    names = {
        ntuple: [write_file(first, ENTRIES, ntuple=ntuple, cluster=25_000) for first in range(3)]
        for ntuple in (False, True)
    }

    def analyse(workers):
        before = relay.bytes_from_origin
        with hepdeck.start(workers=workers, cache=tmp_path) as cluster:
            frames = [cluster.RDataFrame("t", list(map(relay.url, files))) for files in names.values()]
            sums = [frame.Sum("y").GetValue() for frame in frames]
        return sums, relay.bytes_from_origin - before

    cold_sums, cold_bytes = analyse(workers=1)
    warm_sums, warm_bytes = analyse(workers=3)

    assert warm_sums == cold_sums
    assert cold_bytes > sum(column_bytes(origin.directory / name, "y") for files in names.values() for name in files)
    assert warm_bytes <= 6 * PROTOCOL_BYTES_PER_FILE
    on_disk = sum(path.stat().st_blocks * 512 for path in tmp_path.rglob("*"))
    assert on_disk <= 1.02 * cold_bytes + 6 * 16_000


def test_a_file_replaced_at_the_origin_gives_the_new_answer(cluster, origin, relay, write_file, ntuple):
    name = write_file(0, ntuple=ntuple)
    frame = cluster.RDataFrame("t", relay.url(name))
    assert frame.Sum("x").GetValue() == 4950

    write_file(100, ntuple=ntuple, name=name)

    assert frame.Sum("x").GetValue() == 14950
    assert cluster.RDataFrame("t", relay.url(name)).Sum("x").GetValue() == 14950

    # XRootD would go on serving the old file to everyone, for as long as anyone had it open.
    (origin.directory / write_file(200, ntuple=ntuple)).replace(origin.directory / name)

    assert frame.Sum("x").GetValue() == 24950


def test_a_cache_with_flipped_bits_and_torn_tails_gives_the_right_answer(cluster, relay, large_files):
    cache = Path(blocking(clusters.status(cluster.name)).cache)
    before = set(cache.rglob("*"))
    frame = cluster.RDataFrame("t", [relay.url(name) for name in large_files])
    expected = frame.Sum("y").GetValue()
    damaged = [path for path in set(cache.rglob("*")) - before if path.is_file() and path.stat().st_size > 100_000]
    assert damaged
    for path in damaged:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0x10
        path.write_bytes(content[:-100])

    assert frame.Sum("y").GetValue() == expected
    assert cluster.last_run.cache_faults > 0
    assert frame.Sum("y").GetValue() == expected
    assert cluster.last_run.bytes_from_origin == 0


def test_a_token_reaches_no_record_log_or_cache(cluster, relay, urls, hepdeck_home, tmp_path_factory):
    token = "?authz=Bearer%20s3cr3t"
    telemetry = Telemetry(cluster.name)
    assert cluster.RDataFrame("t", [url + token for url in urls]).Sum("x").GetValue() == 44850
    first_run = telemetry.runs()
    with pytest.raises(hepdeck.Error, match=r"absent\.root") as raised:
        cluster.RDataFrame("t", [urls[0] + token, relay.url("absent.root") + token]).Count().GetValue()

    assert "s3cr3t" not in str(raised.value)
    for records in (first_run, telemetry.runs(), telemetry.tasks(), until(telemetry.samples)):
        assert records
        assert [record for record in records if "s3cr3t" in record.model_dump_json()] == []
    places = [hepdeck_home, *tmp_path_factory.getbasetemp().glob("cache*")]
    stored = [path for place in places for path in place.rglob("*") if path.is_file()]
    assert [path for path in stored if b"s3cr3t" in path.read_bytes()] == []


def test_the_stored_record_of_a_run_adds_up_to_its_tasks(cluster, urls, hepdeck_home):
    cluster.RDataFrame("t", urls).Sum("z").GetValue()
    run = cluster.last_run

    (path,) = hepdeck_home.glob(f"runs/*{run.id}.json")
    stored = json.loads(path.read_text())
    tasks = list(map(TaskRecord.model_validate_json, path.with_suffix(".tasks.jsonl").read_bytes().splitlines()))
    chunks = sorted((task.url, task.start, task.stop) for task in tasks if task.kind == "chunk")
    assert stored["run"] == run.model_dump(mode="json")
    assert chunks == sorted((url, 0, 100) for url in urls)
    for counter in ("bytes_from_cache", "bytes_from_origin"):
        assert sum(getattr(task, counter) for task in tasks) == getattr(run, counter)
    assert run.bytes_from_cache + run.bytes_from_origin > 0
