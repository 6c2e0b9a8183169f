"""Many files, many nodes in a graph, many reruns, and several caches."""

import math

import pytest

import hepdeck
from hepdeck_engine.kernel.scheduling import dispatcher
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.telemetry import Telemetry

pytestmark = pytest.mark.slow


def test_a_long_list_starts_without_the_kernel_opening_a_second_file(root, cluster, tree_urls, relay):
    files = [tree_urls[0], *(relay.url(f"absent-{number}.root") for number in range(9999))]
    opens = root.TFile.GetFileCounter()
    with pytest.raises(hepdeck.Error, match=r"absent-\d+\.root"):
        cluster.RDataFrame("t", files).Count().GetValue()
    assert root.TFile.GetFileCounter() - opens == 1
    assert cluster.last_run.files == 10_000


def test_a_graph_of_5000_nodes(cluster, tree_urls):
    node = cluster.RDataFrame("t", tree_urls[0])
    counts = []
    for _ in range(2500):
        node = node.Filter("x >= 50")
        counts.append(node.Count())
    assert {count.GetValue() for count in counts} == {50}


def test_memory_stays_flat_over_100_reruns(cluster, root, tree_urls):
    if root.gROOT.GetVersionInt() < 64000:
        pytest.skip("this ROOT compiles a graph again for each event loop")

    def rerun(times):
        for _ in range(times):
            frame = cluster.RDataFrame("t", tree_urls).Filter("x > 9")
            assert frame.Histo1D(("h", "", 10_000, 0, 300), "x").GetEntries() == 290
        return cluster.client.run(lambda dask_worker: dask_worker.plugins["hepdeck"]._slots[0].usage()[1])

    before, after = rerun(10), rerun(100)
    assert all(after[worker] - before[worker] < 20e6 for worker in before)


def test_chunks_return_to_the_cache_that_has_them(root, origin, write_file, tmp_path, monkeypatch):
    # Whether stealing a cached chunk pays depends on the machine's load. test_dispatcher.py covers that choice.
    monkeypatch.setattr(dispatcher, "_MIN_GAIN_SECONDS", math.inf)
    names = [write_file(first, 20_000, cluster=20_000) for first in range(32)]
    with (
        Relay(origin, round_trip=0.02, rate=2e6) as link,
        hepdeck.start(workers=4, cache=tmp_path / "{worker}") as cluster,
    ):
        cluster.wait()
        telemetry = Telemetry(cluster.name)

        def hit_rate(files):
            assert (
                cluster.RDataFrame("t", list(map(link.url, files))).Filter("y >= 0").Count().GetValue() == 32 * 20_000
            )
            return cluster.last_run.hit_rate

        assert hit_rate(names) < 0.1
        assert cluster.last_run.advice.bound_by in ("origin", "start-up")
        assert hit_rate(names[::-1]) >= 0.97
        assert hit_rate(names) >= 0.97
        caches = {task.cache for task in telemetry.tasks()}
        assert len(caches) == 4

        urls = list(map(link.url, names[:16]))
        assert cluster.cache.coverage(urls, "z").share < 0.1
        cluster.cache.warm(urls[:8], "z")
        resumed = cluster.cache.warm(urls, "z")
        assert (resumed.kind, resumed.files_done, resumed.hit_rate) == ("warming", 16, pytest.approx(0.5, abs=0.15))
        covered = cluster.cache.coverage(urls, "z")
        assert covered.share == 1
        assert len(covered.nodes) > 1
        assert set(covered.nodes) <= caches == {tier.node for tier in cluster.cache.usage()}
        cluster.RDataFrame("t", urls).Sum("z").GetValue()
        assert cluster.last_run.hit_rate >= 0.8

        cluster.cache.evict(pattern="*")
        assert list(cluster.cache.files()) == []
