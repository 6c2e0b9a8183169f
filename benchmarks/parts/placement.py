"""`./run bench --only placement`: hit rates with a cache for each worker, and the time to place a large run."""

import os
import tempfile
import time
from collections.abc import Iterator

import hepdeck
from hepdeck_engine.dataset import File
from hepdeck_engine.kernel.scheduling.dispatcher import Dispatcher
from hepdeck_engine.kernel.scheduling.locality_hints import LocalityHints
from hepdeck_engine.kernel.scheduling.placement import CacheGroup
from hepdeck_engine.tasks import ChunkTask
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin

_WORKERS, _FILES, _RUNS = 4, 64, 3
_NODES, _CHUNKS = 200, 100_000


def measure_placement() -> Iterator[str]:
    paths = dimuon_files(_FILES, 30_000)
    with tempfile.TemporaryDirectory(prefix="hepdeck-bench-") as home:
        os.environ.update(HEPDECK_HOME=home, HEPDECK_REUSE="off")
        yield f"Placing {_CHUNKS:,} chunks on {_NODES} simulated nodes: {_planning_seconds():.2f} s (target: under 2 s)"
        yield f"{_FILES} files, {_WORKERS} workers with a cache each, a link of 20 ms and 5 MB/s. Hit rate and time:"
        with (
            Origin(paths[0].parent, writable=False) as origin,
            hepdeck.start(workers=_WORKERS, cache=f"{home}/{{worker}}") as cluster,
        ):
            cluster.wait()
            for placement in ("on", "off"):
                os.environ["HEPDECK_PLACEMENT"] = placement
                with Relay(origin, round_trip=0.02, rate=5e6) as link:  # a new port, and so new URLs
                    urls = [link.url(path.name) for path in paths]
                    yield f"  placement {placement:3}: {';  '.join(_run(cluster, urls) for _ in range(_RUNS))}"


def _run(cluster: hepdeck.Cluster, urls: list[str]) -> str:
    cluster.RDataFrame("Events", urls).Define("total", "Sum(Muon_pt * Muon_eta * Muon_phi)").Sum("total").GetValue()
    run = cluster.last_run
    assert run
    return f"{run.hit_rate:6.1%} in {run.seconds:4.1f} s"


def _planning_seconds() -> float:
    """Time the step from a list of chunks to a task for every core."""
    cache_groups = [CacheGroup(f"node-{node}", ("worker",) * (8 << node % 3)) for node in range(_NODES)]
    tasks = [ChunkTask(0, index, File(f"root://origin//store/{index}.root", "Events")) for index in range(_CHUNKS)]
    began = time.perf_counter()
    dispatcher = Dispatcher(LocalityHints())
    for task in tasks:
        dispatcher.add(task)
    assert len(list(dispatcher.assign(cache_groups, now=0))) == sum(len(group.workers) for group in cache_groups)
    return time.perf_counter() - began
