import sys
import time

import pytest

import hepdeck
from hepdeck_testbed.datasets.dimuon import dimuon_files

pytestmark = pytest.mark.slow

FILES, EVENTS = 24, 2000


@pytest.fixture(scope="module")
def muon_urls(origin, relay):
    paths = dimuon_files(FILES, EVENTS, directory=origin.directory / "coffea")
    return [relay.url(str(path.relative_to(origin.directory))) for path in paths]


@pytest.fixture
def run(cluster, telemetry):
    """A function that counts the events of some files, and returns the records of its tasks."""
    from coffea import nanoevents, processor

    def count(events):
        return {"events": len(events.Muon_pt)}

    def run(urls):
        telemetry.clear()
        # Reading the files' metadata on the workers would leave a part of each in either cache.
        metadata = processor.IterativeExecutor(status=False)
        runner = processor.Runner(cluster.coffea_executor(status=False), metadata, schema=nanoevents.BaseSchema)
        assert runner({"muons": urls}, count, treename="Events") == {"events": len(urls) * EVENTS}
        return telemetry.wait_for_tasks("function", len(urls))

    return run


@pytest.fixture
def no_stealing(cluster):
    """Turn work stealing off, since which items are stolen depends on how busy the machine is."""

    async def switch(what, dask_scheduler):
        await getattr(dask_scheduler.extensions["stealing"], what)()

    cluster.client.run_on_scheduler(switch, "stop")
    yield
    cluster.client.run_on_scheduler(switch, "start")


def test_the_second_run_comes_from_the_caches_though_each_worker_has_its_own(run, muon_urls, no_stealing):
    cold = run(muon_urls)
    warm = run(sorted(muon_urls, key=lambda url: url[::-1]))

    assert len({task.cache for task in cold}) == 2
    assert all(task.bytes_from_origin for task in cold)
    assert [task.hit_rate for task in warm] == [1] * FILES


def test_a_free_worker_takes_the_items_of_one_that_is_busy(cluster, telemetry, run, muon_urls, tmp_path):
    def linger():
        while not (tmp_path / "go").exists():
            time.sleep(0.02)

    busy = cluster.client.submit(linger)
    try:
        telemetry.wait_for_samples(lambda samples: any(sample.task == "linger" for sample in samples))
        assert len({task.worker for task in run(muon_urls)}) == 1
    finally:
        (tmp_path / "go").touch()
    busy.result()


def test_without_coffea_the_error_says_how_to_install_it(cluster, monkeypatch):
    monkeypatch.delitem(sys.modules, "hepdeck_backends.client.coffea_executor", raising=False)
    monkeypatch.setitem(sys.modules, "coffea.processor", None)
    with pytest.raises(hepdeck.Error, match="pip install 'coffea"):
        cluster.coffea_executor()
