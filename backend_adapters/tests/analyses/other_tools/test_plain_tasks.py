import subprocess
import time

import pytest
import uproot
from distributed import LocalCluster
from distributed.core import Status

import hepdeck
from hepdeck_testbed.datasets.dimuon import dimuon_files

pytestmark = pytest.mark.slow


@pytest.fixture
def muons(origin, relay, request):
    """A file that no cache holds, and its number of muons."""
    (path,) = dimuon_files(1, 20_000, directory=origin.directory / request.node.name)
    with uproot.open(path) as file:
        return relay.url(str(path.relative_to(origin.directory))), file["Events/nMuon"].array(library="np").sum()


@pytest.fixture
def count():
    def count(url):
        import awkward
        import uproot

        with uproot.open(url) as file:
            return awkward.count(file["Events/Muon_pt"].array())

    return count


def read_twice(cluster, telemetry, count, url):
    worker = min(cluster.client.nthreads())
    answers = [cluster.client.submit(count, url, workers=[worker], pure=False).result() for _ in range(2)]
    return answers, telemetry.wait_for_tasks("count", 2)


def test_uproot_reads_through_the_cache_and_its_bytes_are_shown(cluster, telemetry, count, muons):
    url, expected = muons
    # The next samples still hold the bytes of the test before.
    telemetry.wait_for_samples(lambda samples: len({sample.worker for sample in samples}) == 2)
    telemetry.clear()
    answers, (cold, warm) = read_twice(cluster, telemetry, count, url)

    assert answers == [expected] * 2
    assert (cold.kind, cold.run, cold.error) == ("other", "", None)
    assert cold.cpu_seconds > 0
    assert cold.bytes_from_origin > 100_000
    assert warm.bytes_from_origin == 0
    assert warm.bytes_from_cache == cold.bytes_from_origin + cold.bytes_from_cache
    for rate in ("origin_rate", "cache_rate"):
        (name,) = telemetry.wait_for_samples(
            lambda samples, rate=rate: {each.worker for each in samples if getattr(each, rate)}
        )
        assert name == cold.worker


def test_a_failure_is_recorded_without_its_token(cluster, telemetry):
    def fail():
        raise OSError("cannot read root://127.0.0.1//a.root?authz=secret")

    with pytest.raises(OSError, match="secret"):
        cluster.client.submit(fail).result()
    (task,) = telemetry.wait_for_tasks("fail", 1)
    assert "cannot read root://127.0.0.1//a.root" in task.error
    assert "secret" not in task.error


def test_the_task_in_hand_is_shown_until_it_ends_even_if_cancelled(cluster, telemetry, tmp_path):
    def linger():
        while not (tmp_path / "go").exists():
            time.sleep(0.02)

    def showing(samples):
        return [sample for sample in samples if sample.task == "linger"]

    future = cluster.client.submit(linger)
    try:
        first = telemetry.wait_for_samples(showing)[0]
        future.cancel()
        telemetry.clear()
        telemetry.wait_for_samples(lambda samples: len(showing(samples)) > 1)
        assert telemetry.tasks() == []
    finally:
        (tmp_path / "go").touch()
    (task,) = telemetry.wait_for_tasks("linger", 1)
    assert (task.worker, task.started) == (first.worker, first.task_started)
    assert "no longer wanted" in task.error


def test_the_engines_tasks_are_not_recorded_twice(cluster, telemetry, root):
    assert cluster.RDataFrame(10, npartitions=2).Count().GetValue() == 10
    cluster.client.gather([cluster.client.submit(abs, 1, workers=[w], pure=False) for w in cluster.client.nthreads()])
    telemetry.wait_for_tasks("abs", 2)
    assert [task.label for task in telemetry.tasks() if task.kind == "other"] == ["abs"] * 2


def test_a_worker_over_its_memory_limit_goes_on_taking_tasks(cluster):
    async def status_when_over(dask_worker):
        memory = dask_worker.memory_manager
        limit, memory.memory_limit = memory.memory_limit, 1_000_000
        await memory.memory_monitor(dask_worker)
        memory.memory_limit = limit
        return dask_worker.status

    assert set(cluster.client.run(status_when_over).values()) == {Status.running}


def test_the_workers_of_an_existing_scheduler_read_through_the_cache_too(telemetry_of, count, muons, tmp_path, root):
    url, expected = muons
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as theirs,
        hepdeck.start("existing", name="host", address=theirs.scheduler_address, cache=tmp_path) as cluster,
    ):
        telemetry = telemetry_of(cluster.name)
        assert cluster.RDataFrame(10, npartitions=1).Count().GetValue() == 10
        answers, (cold, warm) = read_twice(cluster, telemetry, count, url)
        assert [task.label for task in telemetry.tasks() if task.kind == "other"] == ["count"] * 2
        told = subprocess.check_output(["hepdeck", "exec", "--cluster", "host", "--", "echo", "{scheduler}"], text=True)
        assert told.strip() == theirs.scheduler_address
    assert answers == [expected] * 2
    assert cold.bytes_from_origin > 100_000
    assert (warm.bytes_from_origin, warm.hit_rate) == (0, 1)
