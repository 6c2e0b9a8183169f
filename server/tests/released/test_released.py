"""What users stored with each release still opens, whole. An archive here is never written again."""

import json
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from hepdeck_backends.client import clusters
from hepdeck_backends.facility_client.client import Facility
from hepdeck_backends.facility_client.outbox import Outbox
from hepdeck_backends.state import run_store
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.transport.threads import blocking
from hepdeck_cache import spec
from hepdeck_cache.reuse import items
from hepdeck_cache.reuse.store import ReuseStore
from hepdeck_engine.provenance import store as provenance_store
from hepdeck_model.errors import ClusterError
from hepdeck_model.records import TaskRecord
from hepdeck_testbed.network import loopback
from hepdeck_testbed.release_sample import ENTRIES, PORT
from hepdeck_testbed.services.facility_app import FacilityApp
from hepdeck_testbed.services.minio import Minio

URL = loopback.root_url(PORT, "events.root")


RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in Path(__file__).parent.glob("*.tar.xz"))
first_release = pytest.mark.parametrize("release", RELEASES[:1])
later_releases = pytest.mark.parametrize("release", RELEASES[1:])


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def stored(release, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for folder in filter(Path.is_dir, tmp_path.rglob("*")):
        folder.chmod(0o700)
    monkeypatch.setenv("HEPDECK_HOME", str(tmp_path / "home"))
    return tmp_path


def sound_file(tier):
    (file,) = tier.files()
    verdict = tier.verify(file)
    assert (file.url, verdict.problem) == (URL, None)
    assert verdict.bytes_checked > 0
    return file


def read_offline(cache, folder):
    with socket.socket() as dead_origin:
        dead_origin.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        dead_origin.bind((loopback.HOST, PORT))
        command = ["hepdeck", "exec", "--offline", "--cache", cache, "--", "xrdcp", "-s", URL, folder / "copy"]
        subprocess.run(command, check=True)
    return (folder / "copy").read_bytes()


def test_the_journal(stored):
    assert sound_file(spec.resolve(str(stored / "journal")).tiers[0]).pinned
    assert read_offline(stored / "journal", stored) == (stored / "events.root").read_bytes()


def test_the_object_cache(stored, monkeypatch):
    with Minio(stored / "minio") as minio:
        for name, value in minio.environment.items():
            monkeypatch.setenv(name, value)
        bucket = minio.make_bucket("sample")
        for path in filter(Path.is_file, (stored / "bucket").rglob("*")):
            minio.client.put_object(
                Bucket="sample", Key=str(path.relative_to(stored / "bucket")), Body=path.read_bytes()
            )
        assert sound_file(spec.resolve(bucket).tiers[0]).pinned
        assert read_offline(bucket, stored) == (stored / "events.root").read_bytes()


def test_the_prefetch_cache(stored):
    assert sound_file(spec.resolve(f"prefetch:{stored}/prefetch").tiers[0]).bytes_cached > 0


@first_release
def test_stored_results_of_version_1_are_listed_and_can_be_cleared_but_are_never_served(stored):
    store = ReuseStore(None, 10**9)
    old_items = list(stored.glob("home/cache/reuse/hepdeck-reuse-1/??/*/*"))
    (file,) = store.files()
    assert (file.url, file.size, file.orphan) == (URL, (stored / "events.root").stat().st_size, True)
    assert store.file(URL) == file
    assert store.usage().bytes_used == file.bytes_cached >= sum(path.stat().st_size for path in old_items) > 0
    assert store.named(URL, "") == []
    for path in old_items:
        with pytest.raises(items.DamagedError), items.opened(path):
            pass
    store.evict(file)
    assert [path for path in old_items if path.exists()] == list(store.files()) == []


@first_release
def test_stored_results_of_version_1_go_when_the_store_is_first_used(stored):
    top = stored / "home/cache/reuse"
    (top / "hepdeck-reuse-1/drafts" / f"{'0' * 32}.root").write_bytes(b"of a killed task")
    ReuseStore(None, 10**9).prepare()
    assert [path.name for path in top.iterdir()] == ["hepdeck-reuse-2"]


@first_release
def test_other_files_in_a_store_of_version_1_stay(stored):
    top = stored / "home/cache/reuse/hepdeck-reuse-1"
    (skim,) = top.glob("??/*/*-skim-*")
    elsewhere = stored / "backup" / ("f" * 32)
    elsewhere.mkdir(parents=True)
    (top / "ff").symlink_to(elsewhere.parent)
    own = [top / "notes.txt", top / "drafts/plot.root", skim.with_name("my-skim.root"), elsewhere / skim.name]
    for path in own:
        path.write_bytes(skim.read_bytes())
    store = ReuseStore(None, 10**9)
    store.prepare()
    assert [path.exists() for path in (skim, *own)] == [False, True, True, True, True]
    assert list(store.files()) == []


@first_release
def test_a_store_of_version_1_that_others_can_write_to_is_left_as_it_is(stored):
    top = stored / "home/cache/reuse/hepdeck-reuse-1"
    top.chmod(0o770)
    ReuseStore(None, 10**9).prepare()
    assert len(list(top.glob("??/*/*"))) == 2


@later_releases
def test_stored_and_shared_columns(stored):
    assert "x" in sound_file(ReuseStore(None, 10**9)).columns
    assert sound_file(spec.resolve(f"columns:{stored}/columns").tiers[0]).made_by == ("root",)


@later_releases
@pytest.mark.usefixtures("stored")
def test_the_provenance():
    *_, oldest = run_store.read(run_store.paths())
    (graph,) = provenance_store.read(oldest).graphs
    assert [step.method for step in graph.steps] == ["Filter", "Sum"]
    assert list(graph.results[0].numbers.values()) == [4950]


@later_releases
@pytest.mark.slow
@pytest.mark.usefixtures("stored")
def test_a_submitted_run():
    code = """
import hepdeck
night = hepdeck.collect("night")
print(night["count"], night["histogram"].GetBinContent(2), night["report"].At("low").GetAll())
print(night["arrays"]["x"].sum(), night["variations"]["x:up"])
"""
    printed = subprocess.check_output([sys.executable, "-c", code])
    assert list(map(float, printed.split())) == [100, 50, ENTRIES, 4950, 5050]


def test_the_cluster_record(stored):
    (status,) = blocking(clusters.list_clusters())
    assert (status.name, status.backend, status.state) == ("local", "local", "ended")
    assert status.cache.endswith("/journal")


def test_a_cluster_record_of_a_newer_release_is_left_as_it_is(stored):
    record = ClusterDirectory("local").path / "record.json"
    record.write_text(text := json.dumps(json.loads(record.read_text()) | {"version": 999}))
    with pytest.raises(ClusterError, match="newer hepdeck"):
        blocking(clusters.stop("local"))
    assert record.read_text() == text


def test_the_run_records(stored, release):
    runs = 2 if release == "0.1.0" else 3
    assert [(run.state, run.entries) for run in run_store.read(run_store.paths())] == [("done", ENTRIES)] * runs
    lines = [line for path in stored.glob("home/runs/*.jsonl") for line in path.read_text().splitlines()]
    assert sum(task.entries for task in map(TaskRecord.model_validate_json, lines)) == runs * ENTRIES


@first_release
def test_old_runs_of_a_newer_release_are_not_cleared_away(stored, monkeypatch):
    latest, oldest = run_store.paths()
    oldest.write_text(json.dumps(json.loads(oldest.read_text()) | {"version": 999}))
    monkeypatch.setattr(run_store, "KEPT", 0)
    run_store.save(*run_store.read([latest]), [])
    assert run_store.paths() == [oldest]


def test_the_reports_that_wait_for_the_facility(stored):
    facility, sent = Facility("http://facility.invalid"), []
    (folder,) = stored.glob("home/reports/*")
    folder.rename(folder.with_name(facility.folder))

    async def send(report):
        sent.append(report)

    blocking(Outbox(facility).deliver(send, 60))
    assert ENTRIES in [report.run.entries for report in sent if report.run]


def within(old, new):
    """`new`, without the keys that later releases have added."""
    if isinstance(old, dict):
        return {key: within(value, new[key]) for key, value in old.items()}
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_the_facility_database(stored):
    answers = json.loads((stored / "answers.json").read_text())
    with FacilityApp(stored, f'[caches.shared]\ndirectory = "{stored}/journal"', callers=()) as app:
        app.tokens["admin"] = answers["token"]
        for route, answer in answers["routes"].items():
            assert within(answer, app.call("admin", "GET", route)) == answer
        assert [pin["owner"] for pin in app.call("admin", "GET", "/api/pins")["pins"]] == ["alice"]
        (dataset,) = app.call("admin", "GET", "/api/datasets")["datasets"]
        definition = app.call("admin", "GET", "/api/definition", params={"name": dataset["name"]})
        assert (definition["files"], definition["replicas"]) == ([URL], {})
