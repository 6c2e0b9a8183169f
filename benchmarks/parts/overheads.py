"""`./run bench --only overheads`: what starting, growing and watching a cluster cost."""

import asyncio
import os
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.analysis import ttbar
from benchmarks.client import Client
from benchmarks.figures import Settings, verdict
from benchmarks.sides import Hepdeck, Side, Threads, hepdeck_cluster, stock_cluster, timed
from benchmarks.site import Site, open_site
from hepdeck_model.panels import PanelQuery
from hepdeck_server.lab.feed import Feed

_PAIRS = 7


def measure_overheads(settings: Settings) -> Iterator[str]:
    with open_site(settings) as site:
        runs, small = site.runs, site.serve("small", site.small)
        with site.stock() as stock:
            first = runs.run("stock_first", stock, "small", small).seconds
            joining = statistics.median(stock.call(_add_worker) for _ in range(settings.repeat))
        with site.hepdeck(settings.workers) as hepdeck:
            ours = runs.run("hepdeck_first", hepdeck, "small", small).seconds
            yield f"Until ready: stock {stock.start_seconds:.1f} s, hepdeck {hepdeck.start_seconds:.1f} s."
            yield verdict(f"first small run, {ours:.1f} s against {first:.1f} s", ours / first, most=0.3)
            yield from _watched(site, hepdeck)
            yield from _tenfold(site, hepdeck)
            ours = statistics.median(hepdeck.call(_add_worker) for _ in range(settings.repeat))
            yield verdict(f"one more worker, {ours:.1f} s against {joining:.1f} s", ours / joining, most=0.25)
            yield verdict(
                "its private memory with its runner's, before any task, MB", min(hepdeck.call(_memory)[1:]), most=150
            )
        yield from _first_plot(site, small)
        yield from _relayed(site)


def _first_plot(site: Site, urls: list[str]) -> Iterator[str]:
    """Time a script from the start of its cluster to its first small plot. It has imported ROOT, and does not wait."""
    seconds: dict[str, list[float]] = {"stock": [], "hepdeck": []}
    for _ in range(site.settings.repeat):
        for name, times in seconds.items():
            with Client(name, _imported, site.scratch / "first.log") as script:
                times.append(script.call(_start_and_plot, name, site.settings.workers, site.scratch, urls))
    stock, ours = map(statistics.median, seconds.values())
    yield verdict(f"from the start to a first small plot, {ours:.1f} s against {stock:.1f} s", ours / stock, most=0.5)


@contextmanager
def _imported() -> Iterator[Side]:
    import distributed  # noqa: F401
    import ROOT  # noqa: F401

    yield Threads()


def _start_and_plot(_: Side, name: str, workers: int, scratch: Path, urls: list[str]) -> float:
    os.environ.update(HEPDECK_HOME=str(scratch / "home"), HEPDECK_REUSE="off")
    with ExitStack() as stack:
        began = time.perf_counter()
        if name == "hepdeck":
            import hepdeck

            side: Side = Hepdeck(stack.enter_context(hepdeck.start(workers=workers, cache=scratch / "cache")))
        else:
            side = stack.enter_context(stock_cluster(workers, workers))
        timed(side, urls, ttbar)
        return time.perf_counter() - began


def _relayed(site: Site) -> Iterator[str]:
    """Compare warm runs on two clusters, of which one lets no connection reach a worker directly."""
    (home := site.scratch / "relayed").mkdir()
    (home / "config.toml").write_text('[profiles.local]\nbackend = "local"\nalways_relay = true\n')
    start = partial(hepdeck_cluster, site.settings.workers, str(site.scratch / "cache"), home)
    urls = site.serve("relayed", site.large)
    with (
        site.hepdeck(site.settings.workers) as direct,
        Client("hepdeck", start, site.scratch / "relayed.log") as relayed,
    ):
        clusters = {"direct": direct, "relayed": relayed}
        for cluster in clusters.values():
            site.runs.run("untimed", cluster, "large", urls)
        for pair in range(_PAIRS):
            for name in sorted(clusters, reverse=pair % 2 == 1):
                site.runs.run(name, clusters[name], "large", urls)
    with_relay, without = site.runs.seconds("relayed"), site.runs.seconds("direct")
    yield verdict(
        f"relayed, {with_relay:.2f} s against {without:.2f} s, % slower", 100 * (with_relay / without - 1), most=10
    )


def _watched(site: Site, hepdeck: Client) -> Iterator[str]:
    on_disk = list(map(str, site.large))
    site.runs.run("untimed", hepdeck, "large", on_disk)
    for pair in range(_PAIRS):
        for is_on in (pair % 2 == 0, pair % 2 == 1):
            hepdeck.call(_sample, is_on)
            with _page(site, is_open=is_on):
                site.runs.run(f"monitoring_{is_on}", hepdeck, "large", on_disk)
    hepdeck.call(_sample, True)
    on, off = site.runs.seconds("monitoring_True"), site.runs.seconds("monitoring_False")
    yield verdict(f"monitoring on, {on:.2f} s against {off:.2f} s, % slower", 100 * (on / off - 1), most=2)


def _tenfold(site: Site, hepdeck: Client) -> Iterator[str]:
    on_disk, figures = list(map(str, site.large)), []
    for times in (1, 10):
        seconds = site.runs.run(f"files_{times}", hepdeck, f"{times} times", on_disk * times).seconds
        kernel, *workers = hepdeck.call(_memory)
        figures.append((seconds, f"{kernel:.0f} MB in the kernel and {max(workers):.0f} MB in a worker"))
    (once, before), (tenfold, after) = figures
    yield verdict(f"10 times the files, {tenfold:.1f} s against {once:.1f} s", tenfold / once, most=11)
    yield f"    private memory: from {before} to {after}"


@contextmanager
def _page(site: Site, *, is_open: bool) -> Iterator[None]:
    """Do all that the Jupyter server does for a page that shows the panels."""
    closed = threading.Event()

    async def follow() -> None:
        feed = Feed(lambda _: asyncio.sleep(0))
        loops = (feed.follow_clusters(), feed.follow_ended_runs(), feed.follow_panel_data("local", PanelQuery()))
        following = asyncio.gather(*loops)
        await asyncio.to_thread(closed.wait)
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following

    thread = threading.Thread(target=lambda: asyncio.run(follow()) if is_open else None)
    os.environ["HEPDECK_HOME"] = str(site.scratch / "home")
    thread.start()
    try:
        yield
    finally:
        closed.set()
        thread.join()


def _add_worker(side: Side) -> float:
    began = time.perf_counter()
    side.add_worker()
    return time.perf_counter() - began


def _sample(side: Side, is_on: bool) -> None:
    """Users cannot switch samples off, so this reaches into the workers."""

    def switch(dask_worker: Any) -> None:
        ticker = dask_worker.plugins["hepdeck"]._ticker
        ticker.stop()
        if is_on:
            ticker.start()

    assert isinstance(side, Hepdeck)
    side.cluster.client.run(switch)


def _memory(side: Side) -> list[float]:
    """The private megabytes of the kernel, and of each worker with its runner."""

    def processes(dask_worker: Any) -> list[int]:
        return [os.getpid(), *(slot._runner.process.pid for slot in dask_worker.plugins["hepdeck"]._slots)]

    assert isinstance(side, Hepdeck)
    groups = [[os.getpid()], *side.cluster.client.run(processes).values()]
    return [sum(psutil.Process(pid).memory_full_info().uss for pid in group) / 1e6 for group in groups]
