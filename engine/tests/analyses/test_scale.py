"""Many files, many nodes in a graph, many reruns, and several caches."""

import math
import subprocess
import sys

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


@pytest.mark.usefixtures("reuse")
def test_files_are_opened_ahead_and_what_that_fetches_is_no_hit(cluster, write_file, relay, origin):
    names = [write_file(100 * number, name=f"ahead-{number}.root") for number in range(12)]
    damaged = origin.directory / names[7]
    damaged.write_bytes(damaged.read_bytes()[:1500])
    telemetry = Telemetry(cluster.name)
    frame = cluster.RDataFrame("t", list(map(relay.url, names)), on_bad_file="skip")
    assert frame.Sum("x").GetValue() == sum(range(1200)) - sum(range(700, 800))
    tasks = telemetry.tasks()
    ahead = sum(task.bytes_from_origin for task in tasks if task.id.startswith("open-"))
    hits = sum(task.bytes_from_cache for task in tasks if task.kind == "chunk")
    assert hits > ahead / 2 > 4 * 2000  # the streamer infos of a TTree alone take more than 2 kB
    assert cluster.last_run.bytes_from_cache < hits / 2


@pytest.mark.parametrize("action", ["Histo2D", "Profile2D", "HistoND"])
def test_a_large_histogram_of_either_loop_is_merged_in_the_kernel(cluster, tree_urls, action):
    telemetry, frame = Telemetry(cluster.name), cluster.RDataFrame("t", tree_urls[:2])
    model, columns = ("h", "", 2001, 0, 1, 2001, 0, 1), ["y", "z", "x"][: 2 + (action == "Profile2D")]
    if action == "HistoND":
        model, columns = ("h", "", 2, [2001, 2001], [0.0, 0.0], [1.0, 1.0]), [columns]
    assert getattr(frame, action)(model, *columns).GetEntries() == 200
    assert {task.kind for task in telemetry.tasks()} == {"chunk"}


def test_a_new_runner_has_the_loops_that_another_has_compiled(cluster, tree_urls):
    # In a kernel of its own, since loops are shared only if their kernel has declared no C++.
    kernel = """
import sys, hepdeck
from hepdeck_testbed.telemetry import Telemetry
cluster = hepdeck.connect(sys.argv[1])
for _ in range(2):
    telemetry = Telemetry(cluster.name)
    count = cluster.RDataFrame("t", sys.argv[2]).Filter("(x ^ 5) % 7 >= -x").Count().GetValue()
    print(count, any(task.compile_seconds for task in telemetry.tasks()))
    cluster.client.run(lambda dask_worker: [slot._runner.kill() for slot in dask_worker.plugins["hepdeck"]._slots])
"""
    printed = subprocess.check_output([sys.executable, "-c", kernel, cluster.name, tree_urls[0]], text=True)
    assert printed.splitlines() == ["100 True", "100 False"]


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
